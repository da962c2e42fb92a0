package calls

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/worker/calls/series"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// maxPastPeriods bounds the filings that a new series opens at once. More is likely a mistyped year.
const maxPastPeriods = 60

// seriesTemplate is the part of a series that never changes.
type seriesTemplate struct {
	opening
	Calendar model.Calendar `json:"calendar"`
}

// storedSeries is a row of filing_series.
type storedSeries struct {
	template seriesTemplate
	calendar *series.Calendar
	opened   int
	// view has who started and ended it.
	view model.Series
	// now is by the database's clock, which also says when its job is due.
	now time.Time
}

const seriesColumns = `template, opened, started_by, started_at, ended_by, ended_at, now()`

func scanSeries(row pgx.CollectableRow) (*storedSeries, error) {
	r := new(storedSeries)
	var template []byte
	err := row.Scan(&template, &r.opened, &r.view.StartedBy, &r.view.StartedAt, &r.view.EndedBy, &r.view.EndedAt, &r.now)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(template, &r.template); err != nil {
		return nil, err
	}
	r.calendar, err = series.Parse(r.template.Calendar)
	return r, err
}

func lockSeries(ctx context.Context, tx *ledger.Tx, id string) (r *storedSeries, err error) {
	tx.Queue(`SELECT `+seriesColumns+` FROM filing_series WHERE id = $1 FOR UPDATE`, id).Query(func(rows pgx.Rows) error {
		r, err = pgx.CollectOneRow(rows, scanSeries)
		return err
	})
	err = tx.Flush(ctx)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, model.NotFound("there is no series %q", id)
	}
	return r, err
}

// next is the period to be opened next, unless the series has ended.
func (r *storedSeries) next() (series.Period, bool) {
	period, ok := r.calendar.Period(r.opened)
	return period, ok && r.view.EndedAt == nil
}

func (r *storedSeries) describe() *model.Series {
	body, view := r.template.Body, r.view
	view.ID, view.Name = body.ID, body.Name
	view.Requester, view.Params = body.Requester, body.Params
	view.Calendar = r.template.Calendar
	view.Filings = []string{}
	for number := range r.opened {
		period, _ := r.calendar.Period(number)
		view.Filings = append(view.Filings, period.ID(body.ID))
	}
	if period, ok := r.next(); ok {
		next, _ := period.Call(body) // The template has been checked.
		view.Next = &model.NextFiling{ID: next.ID, OpensAt: period.OpensAt, Deadline: period.Deadline, Params: next.Params}
	}
	return &view
}

// StartSeries opens the filings of the periods that have ended, and has each later one opened when it ends.
// Repeating a request changes nothing. A series that has ended can be started anew.
func (s *Service) StartSeries(ctx context.Context, by model.Caller, request model.SeriesRequest) (view *model.Series, err error) {
	if err := by.Need(model.Reviewer); err != nil {
		return nil, err
	}
	wanted, upload, err := s.readRequest(ctx, request.Filing)
	if err != nil {
		return nil, err
	}
	template := seriesTemplate{*wanted, request.Calendar}
	if err := template.check(); err != nil {
		return nil, err
	}
	id := request.Filing.ID
	encoded, _ := json.Marshal(template) // Nothing in it can fail to encode.
	err = s.ledger.Transact(ctx, func(tx *ledger.Tx) error {
		tx.Long()
		tx.Queue(`INSERT INTO filing_series VALUES ($1, $2, 0, $3, now(), '', NULL) ON CONFLICT (id) DO UPDATE
			SET (template, opened, started_by, started_at, ended_by, ended_at) = ($2, 0, $3, now(), '', NULL)
			WHERE filing_series.ended_at IS NOT NULL`, id, encoded, by.Name)
		r, err := lockSeries(ctx, tx, id)
		if err != nil {
			return err
		}
		if !r.template.equals(template) {
			return model.Conflict("the series %s goes on with another request: end it with `datacall calls series end %[1]s` first", id)
		}
		if err := s.checkPastPeriods(ctx, r); err != nil {
			return err
		}
		if err := upload.Store(ctx, tx); err != nil {
			return err
		}
		if err := s.openEndedPeriods(ctx, tx, r); err != nil {
			return err
		}
		view = r.describe()
		if view.Next != nil {
			tx.Schedule(ledger.Task{Kind: jobSeries, Key: id, Due: view.Next.OpensAt})
		}
		return nil
	})
	return view, err
}

func (t seriesTemplate) equals(other seriesTemplate) bool {
	return t.Calendar == other.Calendar && t.Body.Digest() == other.Body.Digest() && reflect.DeepEqual(t.Entry, other.Entry)
}

// check tries a year's worth of periods, so that a later one does not fail on its parameters.
func (t seriesTemplate) check() error {
	if t.Body.Version != 1 || !t.Body.Deadline.IsZero() {
		return model.Invalid("a series takes no version and no deadline: its due days give each filing's")
	}
	calendar, err := series.Parse(t.Calendar)
	if err != nil {
		return err
	}
	if period, ok := calendar.Period(maxPastPeriods); ok && period.OpensAt.Before(time.Now()) {
		return model.Invalid("over %d periods have ended since %s: start the series later", maxPastPeriods, t.Calendar.From)
	}
	for number := range 12 {
		period, ok := calendar.Period(number)
		if !ok {
			break
		}
		body, err := period.Call(t.Body)
		if err != nil {
			return err
		}
		if err := checkFilingBody(body); err != nil {
			return model.Invalid("%s: %v", body.ID, err)
		}
	}
	return nil
}

// checkPastPeriods refuses a new series that would seem to have opened filings which were opened otherwise.
func (s *Service) checkPastPeriods(ctx context.Context, r *storedSeries) error {
	for number := r.opened; ; number++ {
		period, ok := r.calendar.Period(number)
		if !ok || period.OpensAt.After(r.now) {
			return nil
		}
		body, _ := period.Call(r.template.Body) // The template has been checked.
		err := s.inspect(ctx, filingPrefix+body.ID, func(c *call) error {
			if len(c.versions) == 0 {
				return nil
			}
			same, err := c.wasOpenedAs(ctx, c.version(1), &opening{*body, r.template.Entry})
			if err == nil && !same {
				return model.Conflict("%s was opened with another request: start the series --from a later period", body.ID)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
}

// openEndedPeriods commits the filings with the series' count of them, so that each is opened once.
// It leaves alone a period whose filing is already there.
func (s *Service) openEndedPeriods(ctx context.Context, tx *ledger.Tx, r *storedSeries) error {
	id := r.template.Body.ID
	for period, ok := r.next(); ok && !period.OpensAt.After(r.now); period, ok = r.next() {
		body, err := period.Call(r.template.Body)
		if err != nil {
			return err
		}
		wanted := &opening{Body: *body, Entry: r.template.Entry}
		wanted.Entry.Series, wanted.Entry.Period = id, period.Label
		err = s.changeFiling(ctx, tx, body.ID, func(c *call) error {
			if len(c.versions) > 0 {
				return nil
			}
			return c.open(ctx, wanted, r.view.StartedBy)
		})
		if err != nil {
			return err
		}
		r.opened++
	}
	if _, goesOn := r.next(); !goesOn && r.view.EndedAt == nil {
		r.view.EndedBy, r.view.EndedAt = model.ActorWorker, &r.now
	}
	tx.Queue(
		`UPDATE filing_series SET opened = $2, ended_by = $3, ended_at = $4 WHERE id = $1`,
		id,
		r.opened,
		r.view.EndedBy,
		r.view.EndedAt,
	)
	return nil
}

// continueSeries is a series' job, which is due whenever a period has ended.
func (s *Service) continueSeries(ctx context.Context, job *ledger.Job) error {
	return job.Complete(ctx, func(tx *ledger.Tx) error {
		r, err := lockSeries(ctx, tx, job.Key)
		if err != nil {
			return err
		}
		if err := s.openEndedPeriods(ctx, tx, r); err != nil {
			return err
		}
		if period, ok := r.next(); ok {
			tx.RepeatJob(period.OpensAt)
		}
		return nil
	})
}

// EndSeries opens no more filings. Those that are open stay so.
func (s *Service) EndSeries(ctx context.Context, by model.Caller, id string) (view *model.Series, err error) {
	if err := by.Need(model.Reviewer); err != nil {
		return nil, err
	}
	err = s.ledger.Transact(ctx, func(tx *ledger.Tx) error {
		tx.Queue(`UPDATE filing_series SET ended_by = $2, ended_at = now() WHERE id = $1 AND ended_at IS NULL`, id, by.Name)
		r, err := lockSeries(ctx, tx, id)
		if err != nil {
			return err
		}
		tx.Unschedule(jobSeries, id)
		view = r.describe()
		return nil
	})
	return view, err
}

// ListSeries lists up to 1,000.
func (s *Service) ListSeries(ctx context.Context) (*model.SeriesList, error) {
	rows, _ := s.ledger.LongPool().
		Query(ctx, `SELECT `+seriesColumns+` FROM filing_series ORDER BY ended_at DESC NULLS FIRST, id LIMIT 1000`)
	stored, err := pgx.CollectRows(rows, scanSeries)
	list := &model.SeriesList{Series: []model.Series{}}
	for _, r := range stored {
		list.Series = append(list.Series, *r.describe())
	}
	return list, err
}
