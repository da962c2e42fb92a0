package calls

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/forms"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
	"github.com/datacall/datacall/worker/calls/kept"
	"github.com/datacall/datacall/worker/calls/results"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// fill is a held result as it would be filed. It is made once, so a preview has the very bytes that are filed.
type fill struct {
	// Report is nil without a form.
	Report *forms.Report `json:"report,omitempty"`
	// Drafts are empty while the form has problems.
	Drafts []kept.File `json:"drafts,omitempty"`
	// basis is what it was made from, or empty if none has been made.
	basis string
}

func (f *fill) files() []model.KeptFile {
	files := []model.KeptFile{}
	for _, draft := range f.Drafts {
		files = append(files, draft.KeptFile)
	}
	return files
}

func (c *call) loadFill(ctx context.Context, v *version, run int) (*fill, error) {
	stored, encoded := new(fill), []byte("{}")
	c.tx.Queue(`SELECT basis, fill FROM filing_fills WHERE call_id = $1 AND version = $2 AND run = $3`, c.id, v.Version, run).
		Query(func(rows pgx.Rows) error {
			_, err := pgx.ForEachRow(rows, []any{&stored.basis, &encoded}, func() error { return nil })
			return err
		})
	if err := c.tx.Flush(ctx); err != nil {
		return nil, err
	}
	return stored, json.Unmarshal(encoded, stored)
}

const saveFillSQL = `INSERT INTO filing_fills VALUES ($1, $2, $3, $4, $5)
	ON CONFLICT (call_id, version, run) DO UPDATE SET basis = $4, fill = $5`

func (f *fill) save(tx *ledger.Tx, id resultID) {
	encoded, _ := json.Marshal(f) // Nothing in it can fail to encode.
	tx.Queue(saveFillSQL, id.Call, id.Version, id.Run, f.basis, encoded)
}

// discardFill deletes what was made from a result that was not filed.
func (c *call) discardFill(v *version, run int) {
	c.tx.Queue(`WITH discarded AS (DELETE FROM filing_fills WHERE call_id = $1 AND version = $2 AND run = $3 RETURNING fill)
		DELETE FROM parts WHERE bundle = ANY (ARRAY(
			SELECT (draft ->> 'bundle')::uuid FROM discarded, json_array_elements(convert_from(fill, 'UTF8')::json -> 'drafts') draft))`,
		c.id, v.Version, run)
}

// withWorkbook lets one piece of work at a time hold a workbook in memory.
func (s *Service) withWorkbook(ctx context.Context, work func() error) error {
	select {
	case s.workbookTurn <- struct{}{}:
		defer func() { <-s.workbookTurn }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// plainFormats are those of a filing without a form.
var plainFormats = []tabular.Format{tabular.CSV, tabular.XLSX, tabular.JSON, tabular.JSONLines}

// fillTask is a held result, with all that is needed to fill it.
type fillTask struct {
	id     resultID
	record *model.FilingRecord
	result *results.Stored
	// format is empty if there is a form.
	format tabular.Format
	stored *fill
}

func (t *fillTask) basis() string { return string(t.result.Digest) + string(t.format) }

func (s *Service) loadFillTask(ctx context.Context, id resultID, format tabular.Format) (*fillTask, error) {
	task := &fillTask{id: id}
	return task, s.inspect(ctx, id.Call, func(c *call) (err error) {
		v, o := c.find(id)
		if isUnderWay(v.stateOf(id.Run)) {
			return refuseOutOfTurn(c.name(), "it has no result yet: review it once it is held")
		}
		if o == nil || o.state != messages.StateHeld {
			return refuseOutOfTurn(c.name(), "it is "+string(v.stateOf(id.Run))+", and only a held result can be filed")
		}
		task.record, err = c.loadFilingRecord(ctx, v)
		if err != nil {
			return err
		}
		if task.record.FormFormat == 0 {
			task.format = format
			if !slices.Contains(plainFormats, format) {
				return model.Invalid("%s has no form, so its file needs a format: end its name in .csv, .xlsx, .json or .jsonl", c.name())
			}
		}
		task.result, err = c.openResult(ctx, v, o)
		if err != nil {
			return err
		}
		task.stored, err = c.loadFill(ctx, v, id.Run)
		return err
	})
}

// ensureFill returns a held result's fill, and makes it if need be.
func (s *Service) ensureFill(ctx context.Context, id resultID, format tabular.Format) (*fill, error) {
	task, err := s.loadFillTask(ctx, id, format)
	if err != nil || task.stored.basis == task.basis() {
		return task.stored, err
	}
	err = s.withWorkbook(ctx, func() error {
		// Whoever had the turn may have made it.
		task, err = s.loadFillTask(ctx, id, format)
		if err != nil || task.stored.basis == task.basis() {
			return err
		}
		return s.makeFill(ctx, task)
	})
	return task.stored, err
}

// makeFill sets task.stored.
func (s *Service) makeFill(ctx context.Context, task *fillTask) error {
	made := &fill{basis: task.basis()}
	files, err := s.filesOf(ctx, task, made)
	if err != nil {
		return err
	}
	return s.ledger.Transact(ctx, func(tx *ledger.Tx) error {
		tx.Long()
		for _, file := range files {
			draft, err := kept.Draft(ctx, tx, model.FileRole(file.Role), file.Name, func(w io.Writer) error { return file.Write(ctx, w) })
			if err != nil {
				return explainFill(ctx, err)
			}
			made.Drafts = append(made.Drafts, draft)
		}
		return s.change(ctx, tx, task.id.Call, func(c *call) error { return c.storeFill(ctx, task, made) })
	})
}

// storeFill leaves in place what another worker has made meanwhile, since someone may have previewed that.
func (c *call) storeFill(ctx context.Context, task *fillTask, made *fill) (err error) {
	v, o := c.find(task.id)
	if o.state != messages.StateHeld {
		return model.Conflict("%s has moved on: review it again", c.name())
	}
	task.stored, err = c.loadFill(ctx, v, o.run)
	if err != nil {
		return err
	}
	if task.stored.basis == made.basis {
		for _, draft := range made.Drafts {
			c.tx.DeleteBundle(draft.Bundle)
		}
		return nil
	}
	c.discardFill(v, o.run)
	made.save(c.tx, task.id)
	task.stored = made
	return nil
}

// filesOf sets made.Report, and gives no files if that has problems.
func (s *Service) filesOf(ctx context.Context, task *fillTask, made *fill) ([]forms.File, error) {
	if task.format != "" {
		return plainFiles(task.result, task.format), nil
	}
	form, err := kept.Form(ctx, s.ledger, task.record.FormFormat, task.record.Files)
	if err != nil {
		return nil, err
	}
	body, err := s.body(ctx, task.id.Call, task.id.Version, nil)
	if err != nil {
		return nil, err
	}
	filled, err := form.Fill(ctx, body.Pattern, body.Params, task.result.Result)
	if err != nil {
		return nil, explainFill(ctx, err)
	}
	made.Report = filled.Report
	if len(filled.Report.Problems) > 0 {
		return nil, nil
	}
	return filled.Files()
}

func plainFiles(result *results.Stored, format tabular.Format) []forms.File {
	options := writers.ResultOptions{Format: format, About: writers.ManifestFacts(&result.Manifest, result.Digest)}
	table := forms.File{Role: forms.Main, Name: result.Manifest.CallID + "." + string(format)}
	table.Write = func(ctx context.Context, w io.Writer) error {
		return writers.WriteResult(ctx, w, result.Result, options)
	}
	return append([]forms.File{table}, forms.NoticeOf(result.Result, table.Name)...)
}

// explainFill makes a refusal of an error that may quote the result, and so must not reach the log.
func explainFill(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if ledger.IsOutage(err) {
		return err
	}
	return model.Conflict("the file could not be made: %v", err)
}

// fillAhead is a job that has a held result filled before its reviewer asks. If it fails, they get the error then.
func (s *Service) fillAhead(ctx context.Context, job *ledger.Job) error {
	id, number := subjectOf(job)
	var run int
	err := s.inspect(ctx, id, func(c *call) error {
		run = c.version(number).Run
		return nil
	})
	if err != nil {
		return err
	}
	_, _ = s.ensureFill(ctx, resultID{id, number, run}, "")
	return nil
}

// addFormReport tells a reviewer how the form fits: the held result, or before approval the rehearsal's columns.
func (s *Service) addFormReport(ctx context.Context, by model.Caller, key string, view *model.Call) error {
	if view.Record == nil || view.Record.FormFormat == 0 || !by.Has(model.Reviewer) {
		return nil
	}
	hasColumns := view.Rehearsal != nil && view.Rehearsal.Finished && view.Rehearsal.OK() && len(view.Rehearsal.Sets) > 0
	var found *fill
	var err error
	switch {
	case view.State == messages.StateHeld:
		found, err = s.ensureFill(ctx, resultID{key, view.Version, view.Run}, "")
	case view.State == messages.StateOffered && hasColumns:
		found, err = s.checkColumns(ctx, resultID{key, view.Version, 0}, view)
	default:
		return nil
	}
	if refusal, ok := errors.AsType[*model.Error](err); ok {
		view.Record.FormError = refusal.Detail
		return nil
	}
	if err == nil {
		view.Record.Form = found.Report
	}
	return err
}

func (s *Service) checkColumns(ctx context.Context, id resultID, view *model.Call) (stored *fill, err error) {
	columns, _ := json.Marshal(view.Rehearsal.Sets) // Strings always encode.
	made := &fill{basis: string(messages.DigestOf(columns))}
	err = s.inspect(ctx, id.Call, func(c *call) error {
		stored, err = c.loadFill(ctx, c.version(id.Version), 0)
		return err
	})
	if err != nil || stored.basis == made.basis {
		return stored, err
	}
	err = s.withWorkbook(ctx, func() error {
		form, err := kept.Form(ctx, s.ledger, view.Record.FormFormat, view.Record.Files)
		if err != nil {
			return err
		}
		made.Report, err = form.Check(ctx, view.Pattern, view.Params, view.Rehearsal.Sets)
		if err != nil {
			return explainFill(ctx, err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return made, s.ledger.Transact(ctx, func(tx *ledger.Tx) error {
		made.save(tx, id)
		return nil
	})
}
