package main

import (
	"strings"

	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/doctor"
)

type doctorCommand struct{}

func (*doctorCommand) Run(a *app) error { return presentFindings(a, worker.Doctor(a.ctx, a.config)) }

// presentFindings fails on a problem, and not on a warning.
func presentFindings(a *app, found *doctor.Report) error {
	err := present(a, found, showFindings)
	if err != nil || found.Problems == 0 {
		return err
	}
	return &exitError{code: exitFailed}
}

func showFindings(found *doctor.Report) {
	const indent = "\n             "
	area := ""
	for _, finding := range found.Findings {
		if finding.Area != area {
			area = finding.Area
			say("%s", area)
		}
		text := finding.Text
		if finding.Fix != "" {
			text += "\n-> " + finding.Fix
		}
		say("  %-10s %s", finding.Status, strings.ReplaceAll(text, "\n", indent))
	}
	say("\nProblems: %d. Warnings: %d.", found.Problems, found.Warnings)
}
