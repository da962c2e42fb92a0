package feeds

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/worker/loads"
	"github.com/datacall/datacall/worker/loads/mapping"
	"github.com/datacall/datacall/worker/model"
)

// spec describes a run of a feed, which still lacks its source and its caller.
func (s *Service) spec(f *stored, request model.FeedRun) (spec loads.Spec, err error) {
	f.FileOptions, err = loads.ParseFileOptions(request.Read, f.FileOptions)
	if err != nil {
		return spec, err
	}
	spec = loads.Spec{
		Report:  model.LoadRun{Action: "feed", Feed: f.Name, FeedVersion: f.version},
		Mapping: f.mapping(), Values: f.ValueOptions, Arguments: map[string]string{}, Options: request.RunOptions,
		Guard: loads.Guard{
			Changes: cmp.Or(f.Threshold, s.config.Options.Threshold), Rejects: cmp.Or(f.RejectThreshold, s.config.Options.RejectThreshold),
			Grows: f.History != nil,
		},
	}
	if request.Read != "" {
		spec.Report.Settings = &model.RunSettings{Read: request.Read}
	}
	if err := spec.Guard.ExpectTotals(request.Expect, &f.Control); err != nil {
		return spec, err
	}
	for _, param := range request.Params {
		name, value, ok := strings.Cut(param, "=")
		if _, repeated := spec.Arguments[name]; !ok || repeated {
			return spec, model.Invalid("a parameter is NAME=VALUE, once for each name; got %q", param)
		}
		spec.Arguments[name] = value
	}
	reloads := !f.Keyed() && (request.Full || f.syncs())
	if reloads && request.Replace != "" {
		return spec, model.Invalid("a run in full replaces all of the rows of %s, so it takes no --replace", f.Name)
	}
	period, err := f.period(request.Replace)
	if period != nil {
		spec.Guard.GapYears, spec.Guard.Year = *cmp.Or(f.Period.GapYears, new(defaultGapYears)), f.year(spec.Arguments)
	}
	spec.Shape = func(plan *bulk.Plan) error {
		plan.Reload = reloads
		plan.Period = period
		if period != nil {
			period.Within = f.Period.within(plan.Targets)
		}
		return f.shape(plan, request.Full)
	}
	return spec, err
}

const defaultGapYears = 5

// year is the value of the period's year parameter, or zero. The mapping refuses one that is no number.
func (d *Definition) year(arguments map[string]string) int {
	text, given := arguments[d.Period.Year]
	if fallback := d.Params[d.Period.Year].Default; !given && fallback != nil {
		text = *fallback
	}
	year, _ := strconv.Atoi(strings.TrimSpace(text))
	return year
}

// within is by default the column state, where every table is given one, so that one state's file never replaces another's.
func (p *Period) within(targets []bulk.Target) []string {
	const state = "state"
	if p.Within != nil {
		return *p.Within
	}
	lacksState := func(target bulk.Target) bool { return !slices.Contains(target.Columns, state) }
	if slices.Contains(p.By, state) || slices.ContainsFunc(targets, lacksState) {
		return nil
	}
	return []string{state}
}

// mapping spells a history out as the two rows that a record gives.
func (d *Definition) mapping() *mapping.Mapping {
	m, h := d.Mapping, d.History
	if h == nil {
		return &m
	}
	entity := mapping.Row{Table: m.Table, Key: m.Key, Parent: m.Parent, Type: m.Type, Lookups: m.Lookups, Omit: m.Omit}
	dated := h.Row
	dated.Key = slices.Concat(m.Key, mapping.Names{h.Source, h.Date})
	dated.Type = m.Type
	dated.Fields = mapping.Fields{}
	if _, declared := m.Fields[h.Source]; !declared {
		dated.Fields[h.Source] = mapping.Field{Value: &d.Name}
	}
	maps.Copy(dated.Fields, h.Fields)
	m.Row, m.Rows = mapping.Row{Where: m.Where, Fields: m.Fields, Rules: m.Rules}, []mapping.Row{entity, dated}
	return &m
}

func (d *Definition) shape(plan *bulk.Plan, full bool) error {
	for i := range plan.Targets {
		target := &plan.Targets[i]
		target.Mode = bulk.Insert
		if d.Keyed() {
			target.Mode = bulk.Upsert
			target.Prune = d.syncs()
			target.Adopt = d.Adopt
			target.Rewrite = full
			target.Shared = len(plan.Targets) > 1
		}
		if p := plan.Period; p != nil {
			column := target.Table.Column(p.Column)
			if column == nil || column.BaseType != "date" && !strings.HasPrefix(column.BaseType, "timestamp") {
				return &mapping.Error{
					Setting: "period", Reason: "period: " + target.Table.Name + " has no date column " + strconv.Quote(p.Column),
				}
			}
		}
	}
	if d.History == nil {
		return nil
	}
	entity, dated := &plan.Targets[0], &plan.Targets[1]
	entity.Mode = bulk.Agree
	entity.Adopt = false
	entity.Rewrite = false
	dated.Shared = false
	// The foreign key is how an undo knows that another source still needs an entity.
	if !slices.ContainsFunc(dated.Table.References, func(r bulk.Reference) bool { return r.Parent == entity.Table.SQL }) {
		return &mapping.Error{Setting: "history", Reason: "history: " + dated.Table.Name + " needs a foreign key to " + entity.Table.Name}
	}
	return nil
}

func (d *Definition) period(replace string) (*bulk.Period, error) {
	if d.Period == nil && replace != "" {
		return nil, model.Invalid("%s has no period, so there is nothing for --replace to go by", d.Name)
	} else if d.Period == nil {
		return nil, nil
	}
	period := &bulk.Period{Column: d.Period.Column, By: d.Period.By, Unit: cmp.Or(d.Period.Unit, "month")}
	if replace == "" {
		return period, nil
	}
	first, last, isRange := strings.Cut(replace, "..")
	if !isRange {
		last = first
	}
	period.Replace = &bulk.Span{From: parseSpan(first).From, To: parseSpan(last).To}
	if period.Replace.From.IsZero() || !period.Replace.From.Before(period.Replace.To) {
		return nil, model.Invalid("%q is not a period such as 2025, 2025-Q1, 2025-03 or 2025-01..2025-06", replace)
	}
	return period, nil
}

var spanForm = regexp.MustCompile(`^([1-9]\d{3})(?:-?[Qq]([1-4])|-?(0[1-9]|1[0-2]))?$`)

// parseSpan reads a year, a quarter or a month, and gives zero for anything else.
func parseSpan(text string) bulk.Span {
	parts := spanForm.FindStringSubmatch(text)
	if parts == nil {
		return bulk.Span{}
	}
	year, _ := strconv.Atoi(parts[1])
	month, months := 1, 12
	if quarter, err := strconv.Atoi(parts[2]); err == nil {
		month, months = 3*quarter-2, 3
	} else if number, err := strconv.Atoi(parts[3]); err == nil {
		month, months = number, 1
	}
	from := time.Date(year, time.Month(month), 1, 0, 0, 0, 0, time.UTC)
	return bulk.Span{From: from, To: from.AddDate(0, months, 0)}
}
