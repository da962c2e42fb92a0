// Package doctor checks a configuration against its servers, and says how to
// fix what it finds. It only reads: it migrates nothing, creates no stream and
// stores no message, so it is safe beside running workers.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

// areaTimeout bounds the checks of one area, so that a silent server cannot hang the report.
const areaTimeout = 20 * time.Second

// Status says how much a finding matters.
type Status string

// The statuses.
const (
	// OK needs nothing.
	OK Status = "ok"
	// Unchecked could not be seen from here.
	Unchecked Status = "unchecked"
	// Warning works now, and puts something at risk.
	Warning Status = "warning"
	// Problem stops the worker, or loses results.
	Problem Status = "problem"
)

// Finding is the outcome of one check. It never holds a password.
type Finding struct {
	Area   string `json:"area"`
	Status Status `json:"status"`
	Text   string `json:"text"`
	// Fix is empty only where Status is OK.
	Fix string `json:"fix,omitempty"`
}

// Report is every finding, in the order of the areas.
type Report struct {
	Problems int       `json:"problems"`
	Warnings int       `json:"warnings"`
	Findings []Finding `json:"findings"`
}

// Area is a server, or a part of the configuration, with its checks.
type Area struct {
	Name  string
	Check func(context.Context, *Notes)
}

// Examine checks the areas side by side.
func Examine(ctx context.Context, areas ...Area) *Report {
	ctx, cancel := context.WithTimeout(ctx, areaTimeout)
	defer cancel()
	notes := make([]Notes, len(areas))
	var checking sync.WaitGroup
	for i, area := range areas {
		notes[i].area = area.Name
		checking.Go(func() { area.Check(ctx, &notes[i]) })
	}
	checking.Wait()
	report := new(Report)
	for _, n := range notes {
		report.Findings = append(report.Findings, n.findings...)
	}
	for _, finding := range report.Findings {
		switch finding.Status {
		case Problem:
			report.Problems++
		case Warning:
			report.Warnings++
		}
	}
	return report
}

// Notes collects the findings of one area.
type Notes struct {
	area     string
	findings []Finding
}

// OK records something that is as it should be.
func (n *Notes) OK(format string, args ...any) { n.Add(OK, fmt.Sprintf(format, args...), "") }

// Add records a finding.
func (n *Notes) Add(status Status, text, fix string) {
	n.findings = append(n.findings, Finding{n.area, status, text, fix})
}

// Passed records err as a problem, or reports that there is none.
func (n *Notes) Passed(err error, fix string) bool {
	if err != nil {
		n.Add(Problem, err.Error(), fix)
	}
	return err == nil
}

// expectation is one thing that should hold, with what to say if it does not.
type expectation struct {
	holds     bool
	status    Status
	text, fix string
}

// expect records each expectation that fails, or else that all is well.
func (n *Notes) expect(allWell string, expectations ...expectation) {
	failed := slices.DeleteFunc(expectations, func(e expectation) bool { return e.holds })
	for _, e := range failed {
		n.Add(e.status, e.text, e.fix)
	}
	if len(failed) == 0 {
		n.Add(OK, allWell, "")
	}
}
