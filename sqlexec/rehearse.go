package sqlexec

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/rehearsal"
	"github.com/datacall/datacall/sqlexec/script"
	"github.com/datacall/datacall/sqlexec/session"
)

// Rehearse runs a pattern on empty copies of the exposed tables, on a role that
// has no right to the real ones. A required parameter that args lacks gets a
// sample value. What is the pattern's fault is in the report, not the error.
func (s *Sandbox) Rehearse(ctx context.Context, p *messages.Pattern, args messages.Arguments) (*findings.Rehearsal, error) {
	return s.rehearse(ctx, p, args, false)
}

// Describe is [Sandbox.Rehearse] for SQL that nobody has read. It has Postgres parse
// each query and create each object, and neither runs nor plans any query or code.
func (s *Sandbox) Describe(ctx context.Context, p *messages.Pattern, args messages.Arguments) (*findings.Rehearsal, error) {
	return s.rehearse(ctx, p, args, true)
}

func (s *Sandbox) rehearse(ctx context.Context, p *messages.Pattern, args messages.Arguments, parseOnly bool) (*findings.Rehearsal, error) {
	if s.rehearsals == nil {
		return nil, errors.New("the rehearsal role's URL is not set")
	}
	report := &findings.Rehearsal{
		ParsedOnly: parseOnly,
		Statements: append([]script.Statement{}, script.Statements(p, s.site)...),
		Problems:   []*findings.PatternError{}, Sets: []findings.RehearsedSet{}, Notes: []string{},
	}
	p, sampled := script.WithSamples(p, args)
	if len(sampled) > 0 {
		report.Notef("No value was given for %s, so the rehearsal used samples, and null for text.", strings.Join(sampled, ", "))
	}

	if parseOnly {
		report.Notef(
			"Nothing was run, since nobody has read this SQL yet. Once you have, `datacall calls rehearse` runs it on empty tables.",
		)
	}
	statements, err := admit(script.CompileToRehearse(p, args, s.site))
	if err == nil {
		tried := rehearsal.Trial{
			Pattern:     p,
			Statements:  statements,
			PatternRole: s.patterns.Config.User,
			Limits:      s.limits,
			Sampled:     len(sampled) > 0,
		}
		err = s.rehearsals.Transact(
			ctx,
			s.limits.RehearsalTime,
			func(t *session.Transaction) error { return rehearsal.Try(t, tried, report) },
		)
	}
	if mismatch, ok := errors.AsType[*findings.VersionError](err); ok {
		err = &findings.PatternError{Message: mismatch.Error()}
	}
	if failure, ok := errors.AsType[*findings.PatternError](err); ok {
		report.Problems = append(report.Problems, failure)
		report.Notef("The rehearsal could not finish: %s.", failure.Message)
	} else if err != nil {
		return nil, err
	}
	for _, names := range []*[]string{&report.Tables, &report.MissingTables, &report.WithheldColumns, &report.Rules, &report.Columns} {
		slices.Sort(*names)
		*names = append([]string{}, slices.Compact(*names)...)
	}
	return report, nil
}
