package calls

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/calls/kept"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// A filing is a call that the carrier opens itself. Its key in the ledger has a dot, which no id on
// the wire can have. So no message can name a filing, and the node's call of the same id is another call.
const (
	filingPrefix = "filing."
	// nodePrefix is how people name the node's call when a filing has its id.
	nodePrefix = "node."

	// These are said of a row of call_versions.
	isOfFiling = `starts_with(call_id, '` + filingPrefix + `')`
	isShadowed = `EXISTS (SELECT FROM calls WHERE id = '` + filingPrefix + `' || call_id)`
	// A filing has no release to wait for.
	isNotAcknowledgedFiling = `NOT (state = 'received' AND ` + isOfFiling + `)`
)

func isFiling(key string) bool { return strings.HasPrefix(key, filingPrefix) }

func (c *call) isFiling() bool { return isFiling(c.id) }

// keyOf finds the call that a person named. A plain id means the filing if there is one,
// so that the node cannot slip its own SQL under a decision that was meant for a filing.
func (s *Service) keyOf(ctx context.Context, name string) (string, error) {
	if strings.Contains(name, ".") {
		return strings.TrimPrefix(name, nodePrefix), nil
	}
	var key string
	err := s.ledger.Pool().QueryRow(ctx, `SELECT coalesce((SELECT id FROM calls WHERE id = $1), $2)`, filingPrefix+name, name).Scan(&key)
	return key, ledger.Outage(err)
}

// nameOf is the reverse of [Service.keyOf].
func nameOf(key string, shadowed bool) string {
	if shadowed {
		return nodePrefix + key
	}
	return strings.TrimPrefix(key, filingPrefix)
}

// name is what people call the call.
func (c *call) name() string { return nameOf(c.id, c.shadowed) }

// trustPrefix keeps apart the patterns that were approved for filings and for the node. Otherwise approving
// a filing would let policy run its pattern for the node, which could also learn of the filing that way.
func (c *call) trustPrefix() string {
	if c.isFiling() {
		return filingPrefix
	}
	return ""
}

// trustKey is the version's pattern in approved_patterns.
func (c *call) trustKey(v *version) string { return c.trustPrefix() + string(v.patternDigest) }

// nodeActions mean nothing without a node.
var nodeActions = []messages.Action{messages.ActionLike, messages.ActionUnlike, messages.ActionConsent, messages.ActionRelease}

// checkActionFits refuses an action that belongs to the other kind of call.
func checkActionFits(key string, action messages.Action) error {
	name := nameOf(key, false)
	switch {
	case !isFiling(key) && action == messages.ActionClose:
		return model.Conflict("%s is not a filing, and only the node closes its calls", name)
	case isFiling(key) && action == messages.ActionSend:
		return model.Conflict(
			"%s is a filing, and does not go to the node: use `datacall calls file %[1]s --out FILE --attestor NAME`",
			name,
		)
	case isFiling(key) && slices.Contains(nodeActions, action):
		return model.Conflict("%s is a filing, which has no %s: that is said to a node", name, action)
	}
	return nil
}

// filingActions turns those of the table of transitions into a filing's.
func filingActions(v *version, actions []messages.Action) []messages.Action {
	actions = slices.DeleteFunc(actions, func(action messages.Action) bool { return slices.Contains(nodeActions, action) })
	if send := slices.Index(actions, messages.ActionSend); send >= 0 {
		actions[send] = model.ActionFile
	}
	if slices.ContainsFunc(v.outcomes, func(o *outcome) bool { return o.state == messages.StateSent }) {
		actions = append(actions, model.ActionReceipt)
	}
	if v.State == messages.StateReceived || v.State.Allows(messages.ActionClose) {
		actions = append(actions, messages.ActionClose)
	}
	return actions
}

// inspectFiling is [Service.inspect] for a run of the filing that a person named.
func (s *Service) inspectFiling(ctx context.Context, name string, target model.Target, look func(*call, *version, int) error) error {
	key, err := s.keyOf(ctx, name)
	if err != nil {
		return err
	}
	return s.inspect(ctx, key, func(c *call) error {
		v, run, err := c.target(target)
		if err != nil {
			return err
		}
		if !c.isFiling() {
			return model.Conflict("%s is the node's call, and not a filing: its result leaves by `datacall calls send`", c.name())
		}
		return look(c, v, run)
	})
}

// loadFilingRecord reads a version's record from the trail, without what this transaction has added to that.
func (c *call) loadFilingRecord(ctx context.Context, v *version) (*model.FilingRecord, error) {
	var entries []ledger.Entry
	c.tx.Entries(c.trail, &entries)
	if err := c.tx.Flush(ctx); err != nil {
		return nil, err
	}
	record := &model.FilingRecord{Files: []model.KeptFile{}, Filed: []model.Filed{}}
	for _, entry := range entries {
		detail := model.AuditEntry{Detail: []byte(entry.Detail)}.Details()
		if detail.Filing != nil && detail.Version == v.Version {
			addToRecord(record, entry, detail)
		}
	}
	return record, nil
}

func addToRecord(record *model.FilingRecord, entry ledger.Entry, detail model.AuditDetail) {
	said, filed := detail.Filing, record.FiledRun(detail.Run)
	switch action := messages.Action(entry.Action); {
	case action == model.EntryOpen:
		record.OpenedBy = entry.Actor
		record.Series, record.Period = said.Series, said.Period
		record.FormFormat = said.FormFormat
		record.Files = append(record.Files, said.Files...)
	case action == messages.ActionSend && len(said.Files) > 0:
		record.Filed = append(record.Filed, model.Filed{
			Run: detail.Run, Result: detail.Result, FiledAt: entry.At.UTC(), FiledBy: entry.Actor, Attestor: said.Attestor,
			Note: detail.Note, SHA256: said.Files[0].SHA256, Files: said.Files, Receipts: []model.Receipt{},
		})
	case filed != nil:
		receipt := model.Receipt{Reference: said.Reference, RecordedAt: entry.At.UTC(), RecordedBy: entry.Actor, Files: said.Files}
		filed.Receipts = append(filed.Receipts, receipt)
	}
}

// closeFiling stops watching a filing for staleness. All that was filed stays, whatever the retention period.
func (d *deciding) closeFiling() error {
	switch {
	case d.v.State == messages.StateClosed:
		return nil
	case d.v.State == messages.StateSent:
		return model.Conflict("%s has no receipt yet: record it with `datacall calls receipt`, or withhold what was filed", d.name())
	case d.v.State == messages.StateReceived:
		if err := d.move(d.v, step{action: messages.ActionRelease, actor: d.person}); err != nil {
			return err
		}
	case !d.v.State.Allows(messages.ActionClose):
		return model.Conflict("%s is %s: file it or decline it before you close it", d.name(), d.v.State)
	}
	for _, v := range d.versions {
		if v.Version > d.v.Version || !v.State.Allows(messages.ActionClose) {
			continue
		}
		v.disposition = messages.DispositionArchive
		if err := d.move(v, step{action: messages.ActionClose, actor: d.person, note: d.Reason}); err != nil {
			return err
		}
	}
	return nil
}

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
