package console

import (
	"fmt"
	"testing"

	"github.com/datacall/datacall/worker/client"
)

func TestChartIsToScaleAndHidesNoReject(t *testing.T) {
	newestFirst := runList{Runs: []client.LoadRun{
		{ID: 3, LoadCounts: client.LoadCounts{Read: 500_000}},
		{ID: 2, LoadCounts: client.LoadCounts{Read: 1_000_000, Applied: 250_000, Unchanged: 750_000}},
		{ID: 1, LoadCounts: client.LoadCounts{Read: 500_001, Applied: 500_000, Rejected: 1}},
	}}
	var got string
	for _, bar := range newestFirst.Chart().Bars {
		got += fmt.Sprint(bar.Run.ID, bar.Segments)
	}
	if want := "1 [{applied 70 70} {rejected 68 2}]2 [{applied 105 35} {unchanged 0 105}]3 [{unsorted 70 70}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if chart := (runList{Runs: []client.LoadRun{{ID: 1}}}).Chart(); chart != nil {
		t.Errorf("runs that read nothing have the chart %+v", chart)
	}
}
