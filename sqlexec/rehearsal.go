package sqlexec

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/script"
)

// Rehearsal is what a pattern did on empty tables. It holds no row of the HDS, but
// does tell what the carrier has and withholds, so it stays with the carrier. Its
// lists are never nil.
type Rehearsal struct {
	// ParsedOnly means that no query and no code was run or planned: see [Sandbox.Describe].
	ParsedOnly bool `json:"parsed_only"`
	// Finished means that every statement was dealt with, if need be with its withheld
	// columns allowed. Otherwise the lists may be incomplete, and Notes says why.
	Finished bool `json:"finished"`
	// Problems would fail the real run too, unless a hint says otherwise.
	Problems   []*PatternError    `json:"problems"`
	Statements []script.Statement `json:"statements"`
	// Tables are the exposed tables and views that the pattern reads, with those behind the views.
	Tables []string `json:"tables"`
	// MissingTables do not exist, or are not exposed.
	MissingTables []string `json:"missing_tables"`
	// WithheldColumns are those that the pattern needs, as table.column.
	WithheldColumns []string `json:"withheld_columns"`
	// Rules are the ids of the rules whose functions the pattern calls.
	Rules []string       `json:"rules"`
	Sets  []RehearsedSet `json:"sets"`
	Notes []string       `json:"notes"`
}

// RehearsedSet is a result set that the pattern would return.
type RehearsedSet struct {
	// Name is empty unless the pattern's results give one.
	Name    string            `json:"name,omitempty"`
	Columns []messages.Column `json:"columns"`
}

// OK reports that the rehearsal found nothing that would fail the real run.
func (r *Rehearsal) OK() bool { return len(r.Problems) == 0 }

func (r *Rehearsal) notef(format string, args ...any) {
	r.Notes = append(r.Notes, clip(fmt.Sprintf(format, args...)))
}

// Rehearse runs a pattern on empty copies of the exposed tables, on a role that
// has no right to the real ones. A required parameter that args lacks gets a
// sample value. What is the pattern's fault is in the report, not the error.
func (s *Sandbox) Rehearse(ctx context.Context, p *messages.Pattern, args messages.Arguments) (*Rehearsal, error) {
	return s.rehearse(ctx, p, args, false)
}

// Describe is [Sandbox.Rehearse] for SQL that nobody has read. It has Postgres parse
// each query and create each object, and neither runs nor plans any query or code.
func (s *Sandbox) Describe(ctx context.Context, p *messages.Pattern, args messages.Arguments) (*Rehearsal, error) {
	return s.rehearse(ctx, p, args, true)
}

func (s *Sandbox) rehearse(ctx context.Context, p *messages.Pattern, args messages.Arguments, parseOnly bool) (*Rehearsal, error) {
	if s.rehearsals == nil {
		return nil, errors.New("the rehearsal role's URL is not set")
	}
	report := &Rehearsal{
		ParsedOnly: parseOnly,
		Statements: append([]script.Statement{}, script.Statements(p, s.site)...),
		Problems:   []*PatternError{}, Sets: []RehearsedSet{}, Notes: []string{},
	}
	report.readText()
	p, sampled := script.WithSamples(p, args)
	if len(sampled) > 0 {
		report.notef("No value was given for %s, so the rehearsal used samples, and null for text.", strings.Join(sampled, ", "))
	}

	if parseOnly {
		report.notef("Nothing was run, since nobody has read this SQL yet. Once you have, `datacall calls rehearse` runs it on empty tables.")
	}
	statements, err := s.compile(p, args)
	if err == nil {
		r := &rehearser{report: report, pattern: p, limits: s.limits, sampled: len(sampled) > 0}
		err = s.rehearsals.transact(ctx, s.limits.RehearsalTime, func(t *transaction) error {
			return r.rehearse(t, s.patterns.config.User, statements)
		})
	}
	if mismatch, ok := errors.AsType[*VersionError](err); ok {
		err = &PatternError{Message: mismatch.Error()}
	}
	if failure, ok := errors.AsType[*PatternError](err); ok {
		report.Problems = append(report.Problems, failure)
		report.notef("The rehearsal could not finish: %s.", failure.Message)
	} else if err != nil {
		return nil, err
	}
	for _, names := range []*[]string{&report.Tables, &report.MissingTables, &report.WithheldColumns, &report.Rules} {
		slices.Sort(*names)
		*names = append([]string{}, slices.Compact(*names)...)
	}
	return report, nil
}

// readText finds the rules by name, since Postgres inlines them without a trace.
func (r *Rehearsal) readText() {
	called, defined := map[string]bool{}, map[string]bool{}
	teardown := false
	for _, statement := range r.Statements {
		if teardown = statement.Script == script.Teardown; teardown {
			break
		}
		calls, definition := statement.Functions()
		for _, name := range calls {
			called[name] = true
		}
		if definition != "" {
			defined[definition] = true
		}
	}
	for _, rule := range hds.Rules() {
		switch {
		case defined[rule.Function]:
			r.notef("The pattern defines its own %s, which is not the rule %s.", rule.Function, rule.ID)
		case called[rule.Function]:
			r.Rules = append(r.Rules, rule.ID)
		}
	}
	if len(defined) > 0 && !r.ParsedOnly {
		r.notef("Code that runs only when there are rows, such as a function called for each, was read but not tried.")
	}
	if teardown {
		r.notef("The teardown script is never run: the rollback does its work.")
	}
}
