package console

import (
	"cmp"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"slices"
	"strings"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/tabular"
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

	// result links to the first rows of the first set, and here to what is shown.
	result, here link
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
		Download: linkToCall(id, target, "result.xlsx").with("digest", string(digest)).String(),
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
	section.here = section.result.with("set", v.text("set")).with("small", v.text("small"))
	if len(section.Set.Pages) <= maxUnaskedPages || v.text("columns") != "" {
		section.Columns, err = stored.SummarizeSet(v.ctx, section.Query.Set-1)
	}
	return section, err
}

// Cells are a row's. A template takes ten times as long over the 50,000 of a wide result.
func (s *resultSection) Cells(row results.ExcerptRow) template.HTML {
	var html strings.Builder
	for place, value := range row.Values {
		if s.Set.Columns[place].IsNumber() {
			html.WriteString(`<td class="number">`)
		} else {
			html.WriteString(`<td>`)
		}
		isHere := func(cell findings.ShortCell) bool {
			return cell.Column == s.Set.Columns[place].Name || cell.Column == "" && place == 0
		}
		if slices.ContainsFunc(row.Small, isHere) {
			html.WriteString(`<span class="badge waiting">small</span> `)
		}
		if value == nil {
			html.WriteString(`<span class="null">null</span>`)
		}
		html.WriteString(string(visible(string(value))))
		html.WriteString(`</td>`)
	}
	return template.HTML(html.String())
}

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

// downloadResult offers no CSV, in which a spreadsheet would take text for a formula.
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
	err = stored.Write(v.ctx, &download{v, name, tabular.XLSX}, tabular.XLSX, 0)
	if refusal, ok := errors.AsType[*model.Error](err); ok && refusal.Status == http.StatusUnprocessableEntity {
		return model.Invalid("%v. The call's page shows all of the rows; CSV comes only from the command line or the API", refusal)
	}
	return err
}
