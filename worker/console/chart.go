package console

import (
	"slices"

	"github.com/datacall/datacall/worker/model"
)

const (
	runsPerPage = 30
	// plotHeight is in pixels. Widths are percentages, so that the chart fits any screen and its text keeps its size.
	plotHeight = 140
	// leastHeight keeps one reject in a million in sight.
	leastHeight = 2
)

// chart is the records of each run as a stacked bar, the oldest first.
type chart struct {
	Bars []bar
	// Top is the count at the top of the plot.
	Top int64
}

type bar struct {
	Run         model.LoadRun
	Left, Width float64
	Segments    []segment
}

type segment struct {
	Outcome     string
	Top, Height float64
}

// Chart is nil unless some run has read a record.
func (l runList) Chart() *chart {
	c := new(chart)
	for _, run := range l.Runs {
		c.Top = max(c.Top, run.Read)
	}
	if c.Top == 0 {
		return nil
	}
	const leastSlots, fill = 12, 0.7
	slot := 100 / float64(max(len(l.Runs), leastSlots))
	for _, run := range slices.Backward(l.Runs) {
		c.Bars = append(c.Bars, bar{run, slot * (float64(len(c.Bars)) + (1-fill)/2), slot * fill, c.stack(run.LoadCounts)})
	}
	return c
}

func (c *chart) stack(counts model.LoadCounts) (segments []segment) {
	top := float64(plotHeight)
	add := func(outcome string, count int64) {
		if count > 0 {
			height := max(leastHeight, plotHeight*float64(count)/float64(c.Top))
			top -= height
			segments = append(segments, segment{outcome, top, height})
		}
	}
	add("applied", counts.Applied)
	add("unchanged", counts.Unchanged)
	add("filtered", counts.Filtered)
	add("rejected", counts.Rejected)
	add("unsorted", counts.Read-counts.Applied-counts.Unchanged-counts.Filtered-counts.Rejected)
	return segments
}

// Height is that of the plot, in pixels.
func (*chart) Height() int { return plotHeight }

// Last is the newest run's bar.
func (c *chart) Last() bar { return c.Bars[len(c.Bars)-1] }
