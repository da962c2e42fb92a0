package forms

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/script"
	"github.com/datacall/datacall/sqlexec/tabular/badinput"
)

// Check finds the problems that do not depend on a result's rows: a set, column or parameter that does not exist,
// a key that is listed twice, a formula in the way, or a parameter that its cell refuses.
func (f *Form) Check(ctx context.Context, p *messages.Pattern, args messages.Arguments, sets []findings.RehearsedSet) (*Report, error) {
	empty := new(messages.Result)
	for _, set := range sets {
		empty.Sets = append(empty.Sets, messages.ResultSet{ResultSpec: messages.ResultSpec{Name: set.Name}, Columns: set.Columns})
	}
	filled, err := f.fill(ctx, &filling{pattern: p, args: args, result: empty, withoutRows: true})
	if err != nil {
		return nil, err
	}
	return &Report{Problems: filled.Report.Problems, MoreProblems: filled.Report.MoreProblems, Notes: filled.Report.Notes}, nil
}

// Fill reads all of a result, and finds a place for each of its figures. Its pages must stay readable until the
// files have been written.
func (f *Form) Fill(ctx context.Context, pattern *messages.Pattern, args messages.Arguments, result *messages.Result) (*Filled, error) {
	return f.fill(ctx, &filling{pattern: pattern, args: args, result: result})
}

// A filling is the state that all parts of a form share while it is filled.
type filling struct {
	pattern *messages.Pattern
	args    messages.Arguments
	result  *messages.Result
	// withoutRows is set for a check before any run.
	withoutRows bool

	report          Report
	problems, notes findingList
	// used marks, for each set that the form uses, the columns that it uses.
	used map[int][]bool
}

func (f *Form) fill(ctx context.Context, state *filling) (*Filled, error) {
	d, book, err := f.open()
	if err != nil {
		return nil, err
	}
	state.problems, state.notes = newFindings(), newFindings()
	state.used = map[int][]bool{}
	var files []File
	if book != nil {
		files, err = state.fillWorkbook(ctx, d, book)
	} else {
		files, err = state.fillTextFile(ctx, d)
	}
	if err != nil {
		return nil, err
	}
	state.noteUnused()
	report := &state.report
	report.Problems, report.MoreProblems = state.problems.listed, state.problems.more
	report.Notes = state.notes.listed
	return &Filled{Report: report, files: append(files, NoticeOf(state.result, d.fileName())...)}, nil
}

// findSet returns a set's index, by its name or number. The default is the first.
func (f *filling) findSet(where place, name string) (set int, ok bool) {
	sets := f.result.Sets
	name = cmp.Or(name, "1")
	set = slices.IndexFunc(sets, func(s messages.ResultSet) bool { return s.Name == name })
	if number, err := strconv.Atoi(name); set < 0 && err == nil {
		set = number - 1
	}
	if set < 0 || set >= len(sets) {
		var titles []string
		for i, s := range sets {
			titles = append(titles, cmp.Or(s.Name, strconv.Itoa(i+1)))
		}
		f.problems.addf(where, "the result has no set %.63q, only %s", name, cmp.Or(badinput.Listed(titles), "none"))
		return 0, false
	}
	if f.used[set] == nil {
		f.used[set] = make([]bool, len(sets[set].Columns))
	}
	return set, true
}

// A resultColumn is where a column is in its set's rows.
type resultColumn struct {
	index int
	kind  figureKind
}

func (c resultColumn) of(row [][]byte) figure { return figure{c.kind, row[c.index]} }

func (f *filling) findColumn(where place, set int, name string) (_ resultColumn, ok bool) {
	columns := f.result.Sets[set].Columns
	var names []string
	for _, column := range columns {
		names = append(names, column.Name)
	}
	index := slices.Index(names, name)
	switch {
	case index < 0:
		f.problems.addf(where, "set %d has no column %.63q, only %s", set+1, name, badinput.Listed(names))
		return resultColumn{}, false
	case slices.Contains(names[index+1:], name):
		f.problems.addf(where, "set %d has two columns named %.63q: rename one in the pattern", set+1, name)
		return resultColumn{}, false
	}
	f.used[set][index] = true
	return resultColumn{index, kindOf(columns[index].Type)}, true
}

// constant is the value of a source that is a parameter or a literal. A parameter without a value is null.
func (f *filling) constant(where place, from source) (_ figure, ok bool) {
	if from.Param == "" {
		value, _ := literal(&from.Value) // The definition has been checked.
		return value, true
	}
	param, declared := script.Params(f.pattern)[from.Param]
	if !declared {
		f.problems.addf(where, "the pattern has no parameter %.63q", from.Param)
		return figure{}, false
	}
	value := figure{kind: kindOf(string(param.Type))}
	if argument, given := f.args[from.Param]; given {
		value.text = []byte(argument)
	} else if param.Default != nil {
		value.text = []byte(*param.Default)
	}
	return value, true
}

// noteUnused tells of what the result has and the form does not ask for.
func (f *filling) noteUnused() {
	for i, set := range f.result.Sets {
		where := placef("set %d", i+1)
		if f.used[i] == nil {
			f.notes.add(where, "the form uses none of it")
			continue
		}
		var unused []string
		for j, column := range set.Columns {
			if !f.used[i][j] {
				unused = append(unused, fmt.Sprintf("%.63s", column.Name))
			}
		}
		if len(unused) > 0 {
			f.notes.addf(where, "the form does not use %.1000s", strings.Join(unused, ", "))
		}
	}
}
