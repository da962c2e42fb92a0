package console

import (
	"context"
	"html/template"
	"strings"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/calls/compare"
	"github.com/datacall/datacall/worker/calls/results"
	"github.com/datacall/datacall/worker/model"
)

type figurePage struct {
	*model.Explanation
	// Columns and Rows are the largest of the records.
	Columns        []messages.Column
	Rows           [][]template.HTML
	Back, Download string
}

// explainFigure finds the figure by its row's number, so that no key is in an address, where a proxy would log it.
func (c *console) explainFigure(v *visit, limit int64) (*results.Listing[model.Explanation], error) {
	id := v.request.PathValue("id")
	stored, err := c.Calls.Result(v.ctx, v.by, id, v.target(), "")
	if err != nil {
		return nil, err
	}
	query := model.ExplainQuery{Target: v.target(), Column: v.request.Form.Get("column"), Set: int(v.number("set"))}
	query.Limit = limit
	excerpt, err := stored.Excerpt(v.ctx, results.ExcerptQuery{Set: query.Set, From: v.number("row"), Limit: 1})
	if err != nil {
		return nil, err
	}
	if len(excerpt.Rows) == 0 {
		return nil, errNoSuchPage
	}
	set := stored.Sets[query.Set-1]
	for _, place := range compare.Keys(set) {
		query.At = append(query.At, set.Columns[place].Name+"="+string(excerpt.Rows[0].Values[place]))
	}
	return c.Calls.Explain(v.ctx, v.by, id, query)
}

func (c *console) showFigure(v *visit) error {
	listing, err := c.explainFigure(v, rowsPerPage)
	if err != nil {
		return err
	}
	defer listing.Close()
	page := figurePage{Explanation: listing.Summary}
	shown := model.Target{Version: page.Version, Run: page.Run}
	page.Back = linkToCall(page.CallID, shown).with("set", spell(page.Set)).String()
	page.Download = link{linkToCall(page.CallID, shown, "figure.xlsx").path, v.request.URL.Query()}.String()
	if err := page.read(v.ctx, listing.Rows); err != nil {
		return err
	}
	return render(c, v, frame{Template: "figure", Title: page.Column, Section: "calls"}, page)
}

func (p *figurePage) read(ctx context.Context, records *messages.Result) error {
	if len(records.Sets) == 0 {
		return nil
	}
	p.Columns = records.Sets[0].Columns
	return records.Rows(ctx, 0, func(values [][]byte) error {
		row := make([]template.HTML, len(values))
		for place, value := range values {
			row[place] = visible(string(value))
			if column := p.Columns[place]; strings.HasPrefix(column.Type, "numeric") {
				row[place] = visible(figureOf(column.Name, string(value)))
			}
		}
		p.Rows = append(p.Rows, row)
		return nil
	})
}

// Tone is that of the verdict.
func (p figurePage) Tone() tone {
	return map[model.ExplainVerdict]tone{model.Agrees: toneGood, model.Differs: toneBad, model.Unchecked: toneQuiet}[p.Verdict]
}

func (c *console) downloadFigure(v *visit) error {
	listing, err := c.explainFigure(v, 0)
	if err != nil {
		return err
	}
	defer listing.Close()
	return listing.Write(v.ctx, v.workbook(listing.Summary.CallID+"-records"), tabular.XLSX)
}

func (c *console) downloadDiff(v *visit) error {
	id := v.request.PathValue("id")
	listing, err := c.Calls.Diff(v.ctx, v.by, id, model.DiffQuery{Target: v.target(), Now: v.text("now") != ""})
	if err != nil {
		return err
	}
	defer listing.Close()
	return listing.Write(v.ctx, v.workbook(id+"-differences"), tabular.XLSX)
}

// comparison is a result beside an earlier answer, or beside its own figures as they would now be.
type comparison struct {
	*model.Diff
	ID, Title string
	// Download is empty for a viewer.
	Download string
}

// Comparisons are those that are about the run on the page.
func (p *callPage) Comparisons() (found []comparison) {
	add := func(diff *model.Diff, id, title, now string) {
		next := comparison{Diff: diff, ID: id, Title: title}
		if p.IsReviewer && !diff.Same && !diff.Pending {
			next.Download = linkToCall(p.Call.ID, p.shown(), "differences.xlsx").with("now", now).String()
		}
		found = append(found, next)
	}
	if diff := p.Call.StaleChanges; diff != nil && diff.Before.Run == p.shown().Run {
		add(diff, "stale-difference", "What running it again would change", "1")
	}
	if diff := p.changes(); diff != nil {
		add(diff, "difference", "The difference from the last answer", "")
	}
	return found
}

func (p *callPage) changes() *model.Diff {
	if diff := p.Call.Changes; diff != nil && diff.After.Run == p.shown().Run {
		return diff
	}
	return nil
}
