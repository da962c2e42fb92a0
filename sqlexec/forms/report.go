package forms

import (
	"fmt"
	"strings"

	"github.com/datacall/datacall/sqlexec/forms/workbook"
)

const (
	// maxFindings bounds a report's problems, and its notes.
	maxFindings = 100
	// maxPlaces bounds the places that one finding names.
	maxPlaces = 5
	// previewRows is how many rows of each table, and how many lines of a text file, a report shows.
	previewRows = 20
	// previewChars is where a previewed value is cut.
	previewChars = 200
)

// Report is what a reviewer needs to know of a filled form. Its size is bounded, whatever the result's.
type Report struct {
	// Problems stop the filing.
	Problems []Finding `json:"problems"`
	// MoreProblems counts those that are not listed.
	MoreProblems int `json:"more_problems,omitempty"`
	// Notes do not stop it.
	Notes []Finding `json:"notes"`

	// Cells and Tables preview a workbook.
	Cells  []FilledCell  `json:"cells,omitempty"`
	Tables []FilledTable `json:"tables,omitempty"`

	// Lines are the first of a text file, which has LineCount in all.
	Lines       []string `json:"lines,omitempty"`
	LineCount   int64    `json:"line_count,omitempty"`
	Transmittal []Total  `json:"transmittal,omitempty"`
}

// Finding is one thing that is so at one or more places.
type Finding struct {
	// Places are the first few, such as Data!D11 or "line 7 at position 21-30", of Count in all.
	Places []string `json:"places"`
	Count  int      `json:"count"`
	Reason string   `json:"reason"`
}

func (f Finding) String() string {
	places := strings.Join(f.Places, ", ")
	if more := f.Count - len(f.Places); more > 0 {
		places += fmt.Sprintf(" and %d more", more)
	}
	return places + ": " + f.Reason
}

// FilledCell is one of a form's cells.
type FilledCell struct {
	Cell  string `json:"cell"`
	Value string `json:"value"`
}

// FilledTable is one of a form's tables.
type FilledTable struct {
	Sheet string `json:"sheet"`
	// Set is the result set's number, from 1.
	Set     int            `json:"set"`
	Columns []FilledColumn `json:"columns"`
	// Rows are the first that the result filled.
	Rows []FilledRow `json:"rows"`
	// Filled counts the result's rows that have a place, and Appended those of them whose key was not listed.
	Filled   int `json:"filled"`
	Appended int `json:"appended"`
	// Missing counts the listed rows that the result lacks.
	Missing int `json:"missing"`
}

// FilledColumn is a column of a sheet, and the result's column that it has.
type FilledColumn struct {
	Letter string `json:"letter"`
	Name   string `json:"name"`
	Key    bool   `json:"key,omitempty"`
}

// FilledRow is a row of a sheet, with a value for each [FilledColumn]. A blank is empty.
type FilledRow struct {
	Row    int      `json:"row"`
	Values []string `json:"values"`
}

// Total is one figure of a transmittal.
type Total struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Err is nil if the form can be filed, and otherwise a [*ProblemsError].
func (r *Report) Err() error {
	if len(r.Problems) == 0 {
		return nil
	}
	return &ProblemsError{Problems: r.Problems, More: r.MoreProblems}
}

// ProblemsError refuses a result that does not fit its form.
type ProblemsError struct {
	Problems []Finding
	More     int
}

func (e *ProblemsError) Error() string {
	const mostShown = 20
	lines := []string{"the result does not fit the form:"}
	more := e.More
	for i, problem := range e.Problems {
		if i < mostShown {
			lines = append(lines, problem.String())
		} else {
			more += problem.Count
		}
	}
	if more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "\n  ")
}

// A place is a cell, or else a description. A cell is spelled only if it is listed, since there may be millions.
type place struct {
	sheet *workbook.Sheet
	at    workbook.Ref
	words string
}

func cellAt(sheet *workbook.Sheet, at workbook.Ref) place { return place{sheet: sheet, at: at} }

func placef(format string, args ...any) place { return place{words: fmt.Sprintf(format, args...)} }

func (p place) String() string {
	if p.sheet == nil {
		return p.words
	}
	return p.sheet.Name + "!" + p.at.String()
}

// A findingList gathers the places that have one reason, so that one fault in a whole column does not hide the others.
type findingList struct {
	listed   []Finding
	byReason map[string]int
	more     int
}

func newFindings() findingList { return findingList{listed: []Finding{}, byReason: map[string]int{}} }

func (f *findingList) add(where place, reason string) {
	i, known := f.byReason[reason]
	if !known && len(f.listed) == maxFindings {
		f.more++
		return
	}
	if !known {
		i = len(f.listed)
		f.byReason[reason] = i
		f.listed = append(f.listed, Finding{Reason: reason})
	}
	found := &f.listed[i]
	found.Count++
	if len(found.Places) < maxPlaces {
		found.Places = append(found.Places, where.String())
	}
}

func (f *findingList) addf(where place, format string, args ...any) {
	f.add(where, fmt.Sprintf(format, args...))
}

func previewed(value []byte) string { return fmt.Sprintf("%.*s", previewChars, value) }
