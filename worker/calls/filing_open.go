package calls

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/calls/kept"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// opening is a version of a filing that is about to be opened. A series stores one as its template.
type opening struct {
	Body  messages.Call     `json:"body"`
	Entry model.FilingEntry `json:"entry"`
}

// OpenFiling opens a filing, or its next version. Repeating a request changes nothing.
func (s *Service) OpenFiling(ctx context.Context, by model.Caller, request model.FilingRequest) (*model.Call, error) {
	if err := by.Need(model.Reviewer); err != nil {
		return nil, err
	}
	wanted, upload, err := s.readRequest(ctx, request)
	if err != nil {
		return nil, err
	}
	if err := checkFilingBody(&wanted.Body); err != nil {
		return nil, err
	}
	err = s.ledger.Transact(ctx, func(tx *ledger.Tx) error {
		tx.Long()
		return s.changeFiling(ctx, tx, request.ID, func(c *call) error {
			isNew, err := c.isNewVersion(ctx, wanted)
			if err != nil || !isNew {
				return err
			}
			if err := upload.Store(ctx, tx); err != nil {
				return err
			}
			return c.open(ctx, wanted, by.Name)
		})
	})
	if err != nil {
		return nil, err
	}
	return s.Show(ctx, by, filingPrefix+request.ID, wanted.Body.Version)
}

// readRequest checks a request's files. Its body is checked later, since a series has yet to fill that in.
func (s *Service) readRequest(ctx context.Context, request model.FilingRequest) (*opening, *kept.Upload, error) {
	if err := messages.CheckID("the id", request.ID); err != nil {
		return nil, nil, model.Invalid("%v", err)
	}
	wanted := &opening{Body: messages.Call{
		Schema: messages.SchemaCall, ID: request.ID, Version: cmp.Or(request.Version, 1), Name: cmp.Or(request.Name, request.Pattern.Name),
		Requester: request.Requester, Purpose: request.Purpose, Jurisdiction: request.Jurisdiction, Line: request.Line,
		Deadline: request.Deadline.UTC(), Params: request.Params, Pattern: &request.Pattern,
	}}
	upload := new(kept.Upload)
	if form := request.Form; form != nil {
		if err := s.withWorkbook(ctx, form.Validate); err != nil {
			return nil, nil, model.Invalid("the form: %v", err)
		}
		if err := upload.AddForm(form); err != nil {
			return nil, nil, err
		}
		wanted.Entry.FormFormat = form.Format
	}
	err := upload.Attach(model.RoleAttachment, request.Attachments)
	wanted.Entry.Files = upload.Files
	return wanted, upload, err
}

// checkFilingBody holds a filing to the rules of the node's calls.
func checkFilingBody(body *messages.Call) error {
	if year := body.Deadline.Year(); year < 1 || year > 9999 {
		return model.Invalid("the deadline is in the year %d", year)
	}
	if err := messages.Decode(messages.Encode(body), new(messages.Call)); err != nil {
		return model.Invalid("a filing is held to the rules of a call's message, and %v", err)
	}
	if err := checkArguments(body); err != nil {
		return model.Invalid("%v", err)
	}
	return nil
}

// changeFiling is [Service.change] for a filing that may not exist yet.
func (s *Service) changeFiling(ctx context.Context, tx *ledger.Tx, id string, edit func(*call) error) error {
	tx.Queue(`INSERT INTO calls (id) VALUES ($1) ON CONFLICT DO NOTHING`, filingPrefix+id)
	return s.change(ctx, tx, filingPrefix+id, edit)
}

// isNewVersion is false for a version that is already there, and refuses one that is out of turn.
func (c *call) isNewVersion(ctx context.Context, wanted *opening) (bool, error) {
	number, next := wanted.Body.Version, len(c.versions)+1
	if known := c.version(number); known != nil {
		same, err := c.wasOpenedAs(ctx, known, wanted)
		if err != nil || same {
			return false, err
		}
		return false, model.Conflict("version %d of %s was opened with another request, and a version never changes: "+
			"add --version %d to take its place, or choose another --id", number, c.name(), next)
	}
	switch {
	case number != next:
		return false, model.Conflict("the next version of %s is %d", c.name(), next)
	case number > maxVersions:
		return false, model.TooLarge("%s has %d versions, which is the limit", c.name(), maxVersions)
	case number > 1:
		return true, nil
	}
	var taken bool
	c.tx.Queue(`SELECT EXISTS (SELECT FROM call_versions WHERE call_id = $1)`, c.name()).
		QueryRow(func(row pgx.Row) error { return row.Scan(&taken) })
	if err := c.tx.Flush(ctx); err != nil {
		return false, err
	}
	if taken {
		return false, model.Conflict("the node has a call named %s: choose another --id", c.name())
	}
	return true, nil
}

func (c *call) wasOpenedAs(ctx context.Context, v *version, wanted *opening) (bool, error) {
	record, err := c.loadFilingRecord(ctx, v)
	return err == nil && v.bodyDigest == wanted.Body.Digest() && slices.Equal(record.Files, wanted.Entry.Files), err
}

// open is to a filing what [call.offer] is to the node's call.
func (c *call) open(ctx context.Context, wanted *opening, actor string) error {
	for _, earlier := range c.versions {
		if !earlier.State.Allows(messages.ActionSupersede) {
			continue
		}
		if err := c.move(earlier, step{action: messages.ActionSupersede, actor: actor}); err != nil {
			return err
		}
	}
	v := newVersion(&wanted.Body)
	v.OfferedAt, v.ChangedAt = c.now, c.now
	c.addVersion(v)
	entry := wanted.Entry
	entry.Request = messages.DigestOf(v.body)
	c.record(v, step{action: model.EntryOpen, actor: actor, filing: &entry}, nil)
	return c.takeUp(ctx, v)
}
