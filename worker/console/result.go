package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
	"github.com/datacall/datacall/worker/calls/compare"
	"github.com/datacall/datacall/worker/calls/results"
	"github.com/datacall/datacall/worker/model"
)

const (
	rowsPerPage = 50
	// maxUnaskedPages is the largest result set whose columns are summarized unasked, since that reads all of it.
	maxUnaskedPages = 8
)

// resultSection is one screen of one result set.
type resultSection struct {
	*results.Excerpt
	Manifest *messages.Manifest
	Set      messages.ResultSet
	Query    results.ExcerptQuery
	// Columns is nil for a large set, until it is asked for.
	Columns  []model.ColumnSummary
	Download string
	// BesideTotal downloads it with the total of other carriers, if the node has shared one.
	BesideTotal string

	// result links to the first rows of the first set, and here to what is shown.
	result, here link
	// figures leads to what is behind a figure, once it has a row and a column.
	figures link
	layout  []shownColumn
}

func (c *console) readResult(v *visit, page *callPage) (*resultSection, error) {
	id := page.Call.ID
	target := page.shown()
	digest := page.Run.Digest
	stored, err := c.Calls.Result(v.ctx, v.by, id, target, digest)
	if err != nil {
		return nil, err
	}
	section := &resultSection{
		Manifest: &stored.Manifest, result: linkToCall(id, target),
		Download:    linkToCall(id, target, "result.xlsx").with("digest", string(digest)).String(),
		BesideTotal: linkToCall(id, target, "total.xlsx").String(),
		Query: results.ExcerptQuery{
			Set: int(cmp.Or(v.number("set"), 1)), From: cmp.Or(v.number("from"), 1), Limit: rowsPerPage, OnlySmall: v.text("small") != "",
		},
	}
	if len(stored.Sets) == 0 {
		return section, nil
	}
	section.Excerpt, err = stored.Excerpt(v.ctx, section.Query)
	if err != nil {
		return nil, err
	}
	section.Set = stored.Sets[section.Query.Set-1]
	section.layout = layoutOf(section.Set)
	section.figures = linkToCall(id, target, "figure").with("set", spell(section.Query.Set))
	section.here = section.result.with("set", v.text("set")).with("small", v.text("small"))
	if len(section.Set.Pages) <= maxUnaskedPages || v.text("columns") != "" {
		section.Columns, err = stored.SummarizeSet(v.ctx, section.Query.Set-1)
	}
	return section, err
}

// Cells are a row's. A template takes ten times as long over the 50,000 of a wide result.
func (s *resultSection) Cells(row results.ExcerptRow) template.HTML {
	isRemainder := s.Set.Suppression.Remainder && row.Number == s.Set.Rows
	figures := template.HTMLEscapeString(s.figures.with("row", spell(row.Number)).String())
	var html strings.Builder
	for place, value := range row.Values {
		column := s.layout[place]
		if column.IsNumber() {
			html.WriteString(`<td class="number">`)
		} else {
			html.WriteString(`<td>`)
		}
		for _, cell := range row.Small {
			if isHere := cell.Column == column.Name || cell.Column == "" && place == 0; isHere && value != nil {
				html.WriteString(`<span class="badge waiting" title="` + template.HTMLEscapeString(cell.Reason()) + `">small</span> `)
				break
			}
		}
		if column.isKey || isRemainder {
			html.WriteString(column.show(value))
		} else {
			html.WriteString(`<a href="` + figures + `&amp;column=` + url.QueryEscape(column.Name) + `">` + column.show(value) + `</a>`)
		}
		html.WriteString(`</td>`)
	}
	return template.HTML(html.String())
}

// shownColumn says how a column's values are shown.
type shownColumn struct {
	messages.Column
	isKey, isQuantity, hasBlanks bool
}

func layoutOf(set messages.ResultSet) []shownColumn {
	keys := compare.Keys(set)
	layout := make([]shownColumn, len(set.Columns))
	for place, column := range set.Columns {
		layout[place] = shownColumn{
			Column: column, isKey: slices.Contains(keys, place), isQuantity: results.IsQuantity(set.ResultSpec, column),
			hasBlanks: slices.Contains(set.Suppression.Columns, column.Name),
		}
	}
	return layout
}

// show returns HTML.
func (c shownColumn) show(value []byte) string {
	switch {
	case value == nil && c.hasBlanks:
		return `<span class="badge quiet">blanked</span>`
	case value == nil:
		return `<span class="null">null</span>`
	}
	return string(visible(c.spell(string(value))))
}

func (c shownColumn) spell(value string) string {
	if c.isQuantity {
		return writers.Grouped(value)
	}
	return value
}

// Spell writes a value of the column at a place as the rows have it.
func (s *resultSection) Spell(place int, value string) string { return s.layout[place].spell(value) }

type setTab struct {
	Name, Link string
	Rows       int64
	Current    bool
}

// Tabs lead to each result set.
func (s *resultSection) Tabs() (tabs []setTab) {
	for i, set := range s.Manifest.Sets {
		number := i + 1
		tabs = append(tabs, setTab{
			cmp.Or(set.Name, fmt.Sprint("Set ", number)), s.result.with("set", spell(number)).String(), set.Rows, number == s.Query.Set,
		})
	}
	return tabs
}

// LinkFrom leads to the screen that starts at a row.
func (s *resultSection) LinkFrom(row int64) string { return s.here.with("from", spell(row)).String() }

// Previous is the first row of the screen before, and Last that of the last one.
func (s *resultSection) Previous() int64 { return max(1, s.Query.From-rowsPerPage) }

func (s *resultSection) Last() int64 { return max(s.Next, (s.Set.Rows-1)/rowsPerPage*rowsPerPage+1) }

// Through is the number of the last row shown.
func (s *resultSection) Through() int64 { return s.Rows[len(s.Rows)-1].Number }

// OtherRowsLink switches between all rows and the small ones.
func (s *resultSection) OtherRowsLink() string {
	if s.Query.OnlySmall {
		return s.here.with("small", "").String()
	}
	return s.here.with("small", "1").String()
}

// ColumnsLink asks for the summary.
func (s *resultSection) ColumnsLink() string {
	return s.here.with("from", spell(s.Query.From)).with("columns", "1").String()
}

func (c *console) downloadTotal(v *visit) error {
	total, err := c.Calls.Total(v.ctx, v.by, v.request.PathValue("id"), v.target())
	if err != nil {
		return err
	}
	return v.sendWorkbook(total.Own.Manifest.CallID+"-beside-the-total", total)
}

func (c *console) downloadResult(v *visit) error {
	stored, err := c.Calls.Result(v.ctx, v.by, v.request.PathValue("id"), v.target(), messages.Digest(v.text("digest")))
	if err != nil {
		return err
	}
	name := fmt.Sprintf("%s-v%d-run%d", stored.Manifest.CallID, stored.Manifest.Version, stored.Manifest.Run)
	if stored.Partial() {
		name += "-partial"
	}
	if stored.Stale {
		name += "-stale"
	}
	return v.sendWorkbook(name, stored)
}

// downloadable is a result, alone or beside a total.
type downloadable interface {
	Write(ctx context.Context, w io.Writer, format tabular.Format, set int) error
}

// sendWorkbook says where else to get rows that no workbook can hold.
func (v *visit) sendWorkbook(name string, rows downloadable) error {
	err := rows.Write(v.ctx, v.workbook(name), tabular.XLSX, 0)
	refusal, isRefused := errors.AsType[*model.Error](err)
	if isRefused && refusal.Status == http.StatusUnprocessableEntity {
		return model.Invalid("%v. The call's page shows all of your own rows; CSV comes only from the command line or the API", refusal)
	}
	return err
}
