package calls

import (
	"context"
	"slices"
	"strings"

	"github.com/datacall/datacall/messages"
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
