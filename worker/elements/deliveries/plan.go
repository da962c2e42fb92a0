package deliveries

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/worker/elements"
	"github.com/datacall/datacall/worker/model"
)

// maxColumns is Postgres's limit for a table.
const maxColumns = 1600

// plan is what a delivery will hold, as far as that is known without reading a value.
type plan struct {
	*definition
	catalog elements.Catalog
	// elements are the collected ones, in the order of their columns.
	elements []string
	sources  []source
	// present has, for each of the periods, the elements that have a value in it.
	present     []map[string]bool
	gaps, notes []string
	// missing has each rejected cell, and each other gap once.
	missing []model.Reject
}

// source is a segment that goes into a delivery.
type source struct {
	id   int64
	span elements.Period
	// target is the delivery's period that holds span, from 0.
	target   int
	versions map[string]int
}

func newPlan(ctx context.Context, db elements.Querier, definition *definition, all elements.Catalog) (*plan, error) {
	var found elements.Problems
	p := &plan{definition: definition, catalog: all, elements: all.Choose(definition.Elements, &found), gaps: []string{}, notes: []string{}}
	for _, key := range p.By {
		path, _ := p.pathTo(key) // The definition was checked.
		for _, name := range p.elements {
			if element := all.Latest(name); !slices.Contains(element.Identifiers, path[0]) {
				found.Add("by: %s hangs on [%s], so it cannot be given by %s", name, elements.GroupOf(element), key)
			}
		}
		if slices.Contains(p.elements, key) {
			found.Add("by: %s is also an element, and a table cannot have two columns of one name", key)
		}
	}
	for _, identifier := range p.translatedIdentifiers() {
		if found.Count == 0 &&
			!slices.ContainsFunc(p.elements, func(name string) bool { return slices.Contains(all.Latest(name).Identifiers, identifier) }) {
			found.Add("translate: none of the elements hangs on %s", identifier)
		}
	}
	for _, name := range p.Formulas {
		if all[name] == nil || all.Latest(name).Formula == "" {
			found.Add("formulas: %q is not a formula in the catalog", name)
		}
	}
	if err := errors.Join(found.Err(), p.checkWidth(len(p.elements))); err != nil {
		return nil, err
	}
	return p, p.findSources(ctx, db)
}

func (p *plan) checkWidth(values int) error {
	if total := len(elements.PeriodColumns) + len(p.By) + values; total > maxColumns {
		return model.Invalid("%s would have %d columns, and Postgres allows %d: split it into several deliveries", p.Name, total,
			maxColumns)
	}
	return nil
}

// answer is one recipient's part in a request that a delivery may draw on.
type answer struct {
	Request, Recipient, Period, Template string
	Segment                              *model.Segment
	Versions                             map[string]int
}

// answersFor lists the recipients who were asked for any of the elements, or gave any, between the ends of the definition's periods.
// If only is not nil, it lists no other than that answer's.
func answersFor(ctx context.Context, db elements.Querier, d *definition, collected []string, only *model.Collection) ([]answer, error) {
	only = cmp.Or(only, new(model.Collection))
	// Planned each time, so that the filter falls away or uses its index.
	rows, _ := db.Query(ctx, `
		SELECT r.name, t.recipient, r.period, t.id, `+elements.SegmentJSON+`,
			(SELECT jsonb_object_agg(name, versions->name) FROM unnest($1::text[]) AS name WHERE versions ? name)
		FROM element_requests r JOIN (SELECT id, request, recipient, elements FROM element_templates WHERE current) t ON t.request = r.name
		LEFT JOIN element_segments s ON (s.request, s.recipient) = (t.request, t.recipient) AND s.state <> 'replaced'
		WHERE r.ends >= $2 AND r.starts <= $3 AND (coalesce(cardinality($4::text[]), 0) = 0 OR r.name = ANY ($4))
			AND (s.versions ?| $1 OR EXISTS (SELECT unnest(t.elements) INTERSECT SELECT unnest($1)))
			AND ($5 = '' OR t.request = $5 AND t.recipient = $6)
		ORDER BY r.name, t.recipient`, pgx.QueryExecModeCacheDescribe,
		collected, d.periods[0].Start, d.periods[len(d.periods)-1].End, []string(d.Requests), only.Request, only.Recipient)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[answer])
}

// place finds the period that an answer belongs in. If there is none, target is -1,
// and overlapped is any period that the answer is too long for.
func (d *definition) place(a answer) (from source, overlapped string) {
	from = source{target: -1, versions: a.Versions}
	from.span, _ = elements.ParsePeriod(a.Period) // It was checked when the request was made.
	for i, target := range d.periods {
		if target.Contains(from.span) {
			from.target = i
		} else if target.Overlaps(from.span) {
			overlapped = target.Label
		}
	}
	return from, overlapped
}

func (p *plan) findSources(ctx context.Context, db elements.Querier) error {
	answers, err := answersFor(ctx, db, p.definition, p.elements, nil)
	if err != nil {
		return err
	}
	p.present = make([]map[string]bool, len(p.periods))
	for i := range p.present {
		p.present[i] = map[string]bool{}
	}
	var found elements.Problems
	drawn, blank := map[string]bool{}, 0
	for _, a := range answers {
		from, overlapped := p.place(a)
		if from.target < 0 {
			gap := fmt.Sprintf("%s is for %s, which cannot be split into %s", a.Request, a.Period, overlapped)
			if overlapped != "" && !slices.Contains(p.gaps, gap) {
				p.addGap(gap, a, 1)
			}
			continue
		}
		drawn[a.Request] = true
		p.noteGapsIn(a)
		switch {
		case a.Segment == nil || a.Segment.State == model.SegmentDropped:
		case a.Segment.State == model.SegmentArchived:
			found.Add("the answer of %s to %s is archived: restore it, or leave %s out", a.Recipient, a.Request, a.Period)
		default:
			from.id = a.Segment.ID
			p.sources, blank = append(p.sources, from), blank+a.Segment.Blank
			for name := range a.Versions {
				p.present[from.target][name] = true
			}
		}
	}
	if blank > 0 {
		p.notes = append(p.notes, fmt.Sprintf("the answers have blank cells, and a total is of the others: %d", blank))
	}
	for _, name := range p.Requests {
		if !drawn[name] {
			found.Add("requests: %q is not a request for these elements in these periods", name)
		}
	}
	if found.Count == 0 && !slices.ContainsFunc(p.sources, func(from source) bool { return len(from.versions) > 0 }) {
		return model.Conflict("%s",
			strings.Join(append([]string{"no value of these elements is stored for these periods"},
				p.gaps[:min(len(p.gaps), elements.MaxProblems)]...), "\n  "))
	}
	return found.Err()
}

func (p *plan) noteGapsIn(a answer) {
	switch elements.StateOf(a.Template, a.Segment) {
	case model.Waiting:
		p.addGap(fmt.Sprintf("%s has not answered %s", a.Recipient, a.Request), a, 1)
	case model.AnswerDropped:
		p.addGap(fmt.Sprintf("the answer of %s to %s was dropped", a.Recipient, a.Request), a, 1)
	case model.Outdated:
		p.addGap(fmt.Sprintf("%s answered an earlier template of %s", a.Recipient, a.Request), a, 1+a.Segment.Rejected)
	case model.AnsweredInPart:
		p.addGap(fmt.Sprintf("the answer of %s to %s has rejected cells: %d, in run %d", a.Recipient, a.Request, a.Segment.Rejected,
			a.Segment.Run), a, a.Segment.Rejected)
	}
}

func (p *plan) addGap(gap string, in answer, records int) {
	p.gaps = append(p.gaps, gap)
	p.missing = append(p.missing, slices.Repeat([]model.Reject{{Line: int64(len(p.gaps)), Key: in.Request, Reason: gap}}, records)...)
}
