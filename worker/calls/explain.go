package calls

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/resultfile"
	"github.com/datacall/datacall/sqlexec/survey"
	"github.com/datacall/datacall/worker/calls/explain"
	"github.com/datacall/datacall/worker/calls/results"
	"github.com/datacall/datacall/worker/model"
)

// Explain lists the records behind one figure of a result, and checks that they give it. The look is on the call's
// trail before anything is run. Only an admin sees keys that are withheld from patterns.
func (s *Service) Explain(
	ctx context.Context, by model.Caller, id string, query model.ExplainQuery,
) (*results.Listing[model.Explanation], error) {
	if err := by.Need(model.Reviewer); err != nil {
		return nil, err
	}
	own, err := s.openToExplain(ctx, id, query.Target)
	if err != nil {
		return nil, err
	}
	cell, err := explain.FindCell(ctx, own.Result, query)
	if err != nil {
		return nil, err
	}
	specs := own.body.Pattern.Results
	hasQuery := cell.Set < len(specs) && specs[cell.Set].Explain != ""
	if allowed := own.report.Allowed; hasQuery && len(allowed) > 0 && !by.Has(model.Admin) {
		return nil, model.Forbidden("this result read the withheld %s, so its records need the admin role", strings.Join(allowed, ", "))
	}
	if err := s.recordLook(ctx, by, own, cell); err != nil {
		return nil, err
	}

	if err := s.listings.Acquire(ctx, maxListings); err != nil {
		return nil, err
	}
	defer s.listings.Release(maxListings)
	return results.NewListing(own.Omissions, func(rows *resultfile.File) (e *model.Explanation, err error) {
		if hasQuery {
			e, err = s.traceRecords(ctx, by, own, cell, rows, query.Limit)
		} else {
			e, err = s.listBasis(ctx, own, cell, rows)
		}
		if err != nil {
			return nil, refuseRun(id, "its explain query", err)
		}
		e.CallID, e.Digest = own.side.CallID, own.Digest
		e.Omissions = own.Omissions
		e.Version, e.Run = own.side.Version, own.side.Run
		explain.Conclude(e)
		return e, nil
	})
}

// openToExplain first finds out what a result that was recovered after a restore has read.
func (s *Service) openToExplain(ctx context.Context, id string, target model.Target) (*keptResult, error) {
	own, err := s.openNamed(ctx, id, target)
	if err != nil {
		return nil, err
	}
	if own.bodyError != nil || !slices.Equal(own.tables, unknownTables) {
		return own, own.bodyError
	}
	if _, err := s.recheckFor(ctx, own.id); err != nil {
		return nil, err
	}
	return s.openKept(ctx, own.id.Call, target)
}

// recordLook names the row by its number, since viewers read the trail and its keys are values from the data.
func (s *Service) recordLook(ctx context.Context, by model.Caller, own *keptResult, cell *explain.Cell) error {
	note := fmt.Sprintf("%s in row %d of result set %d", cell.Column, cell.Row, cell.Set+1)
	if by.Has(model.Admin) {
		note += ", with any withheld keys"
	}
	return s.transact(ctx, own.id.Call, func(c *call) error {
		c.record(c.version(own.side.Version), step{action: model.EntryExplain, actor: by.Name, run: own.side.Run, note: note}, nil)
		return nil
	})
}

func (s *Service) traceRecords(
	ctx context.Context, by model.Caller, own *keptResult, cell *explain.Cell, rows explain.Sink, limit int64,
) (*model.Explanation, error) {
	report := &own.report
	if len(report.ExcludedRecords) < report.Excluded && !own.body.Pattern.ValidOnly {
		return nil, model.Conflict(
			"the result left out %d records, and only the first %d are known",
			report.Excluded,
			len(report.ExcludedRecords),
		)
	}
	question := cell.Question()
	question.Tables = own.tables
	question.LeftOut = report.ExcludedRecords
	question.Allow = report.Allowed
	tracer := explain.NewTracer(cell, by.Has(model.Admin))
	defer tracer.Close()
	state, err := s.config.Sandbox.Explain(ctx, own.body.Pattern, own.body.Params, question, tracer)
	if err != nil {
		return nil, &runError{err}
	}
	e, err := tracer.Finish(ctx, rows, limit)
	if err != nil {
		return nil, err
	}
	e.Data = own.dataSince(state)
	if e.Data == model.DataMoved && len(report.Loads.Tables) > 0 {
		markLater(e.Loads, report.Loads)
	}
	return e, nil
}

// markLater marks the loads that began after all of those that the result saw.
func markLater(totals []model.LoadTotal, basis model.LoadBasis) {
	var last int64
	for _, table := range basis.Tables {
		last = slices.Max(append([]int64{last}, table.Runs...))
	}
	for i := range totals {
		totals[i].Later = totals[i].Load > last
	}
}

func (own *keptResult) dataSince(now survey.DataState) model.DataSince {
	then := survey.DataState(own.report.DataState)
	switch {
	case now.SameAs(then):
		return model.DataUnchanged
	case own.Stale || now != "" && then != "":
		return model.DataMoved
	}
	return model.DataUnknown
}

// listBasis is all that can be said without an explain query. It runs nothing.
func (s *Service) listBasis(ctx context.Context, own *keptResult, cell *explain.Cell, rows explain.Sink) (*model.Explanation, error) {
	extractOnly := *own.body.Pattern
	extractOnly.Results = nil
	parsed, err := s.config.Sandbox.Describe(ctx, &extractOnly, own.body.Params)
	if err != nil {
		return nil, &runError{err}
	}
	e := cell.Describe()
	e.Method, e.Data = model.ByTables, own.dataSince("")
	err = rows.BeginSet([]messages.Column{{Name: "table", Type: "text"}, {Name: "columns", Type: "text"}, {Name: "loads", Type: "text"}})
	if err != nil {
		return nil, err
	}
	for _, table := range own.tables {
		basis := model.TableBasis{TableLoads: model.TableLoads{Table: table}, Columns: []string{}}
		if at := slices.IndexFunc(own.report.Loads.Tables, func(t model.TableLoads) bool { return t.Table == table }); at >= 0 {
			basis.TableLoads = own.report.Loads.Tables[at]
		}
		for _, name := range parsed.Columns {
			if column, isOfTable := strings.CutPrefix(name, table+"."); isOfTable {
				basis.Columns = append(basis.Columns, column)
			}
		}
		e.Read = append(e.Read, basis)
		if err := rows.Row([][]byte{[]byte(table), []byte(strings.Join(basis.Columns, ", ")), listLoads(basis.TableLoads)}); err != nil {
			return nil, err
		}
	}
	return e, nil
}

func listLoads(loads model.TableLoads) []byte {
	var numbers []string
	for _, run := range loads.Runs {
		numbers = append(numbers, strconv.FormatInt(run, 10))
	}
	text := []byte(strings.Join(numbers, ", "))
	if earlier := loads.Version - int64(len(loads.Runs)); earlier > 0 {
		return fmt.Appendf(text, " and %d earlier", earlier)
	}
	return text
}
