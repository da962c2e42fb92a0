package calls

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/worker/calls/examiner"
	"github.com/datacall/datacall/worker/calls/kept"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// maxLabelLength bounds an attestor's name and a receipt's reference.
const maxLabelLength = 200

func checkLabel(what, text string) error {
	if text == "" || utf8.RuneCountInString(text) > maxLabelLength || strings.ContainsFunc(text, unicode.IsControl) {
		return model.Invalid("%s is needed, as one line of up to %d characters", what, maxLabelLength)
	}
	return nil
}

// filingRun is a run of a filing, with what is known of it.
type filingRun struct {
	id   resultID
	view *model.Call
	// run is nil until it has ended, and filed until it has been filed.
	run   *model.Run
	filed *model.Filed
}

func (s *Service) findFilingRun(ctx context.Context, by model.Caller, name string, target model.Target) (*filingRun, error) {
	if err := by.Need(model.Reviewer); err != nil {
		return nil, err
	}
	found := new(filingRun)
	err := s.inspectFiling(ctx, name, target, func(c *call, v *version, run int) (err error) {
		found.id = resultID{c.id, v.Version, run}
		found.view, err = c.describe(ctx, by, v)
		return err
	})
	if err != nil {
		return nil, err
	}
	found.filed = found.view.Record.FiledRun(found.id.Run)
	if i := slices.IndexFunc(found.view.Runs, func(run model.Run) bool { return run.Run == found.id.Run }); i >= 0 {
		found.run = &found.view.Runs[i]
	}
	return found, nil
}

func (r *filingRun) target() model.Target { return model.Target{Version: r.id.Version, Run: r.id.Run} }

// Filled returns a held result as it would be filed, or a filed one as it was. [Service.FilingFile] gives the files.
func (s *Service) Filled(ctx context.Context, by model.Caller, name string, query model.FillQuery) (*model.FilledFiles, error) {
	found, err := s.findFilingRun(ctx, by, name, query.Target)
	if err != nil {
		return nil, err
	}
	filled := &model.FilledFiles{Version: found.id.Version, Run: found.id.Run}
	if found.run != nil {
		filled.Digest, filled.Omissions = found.run.Digest, found.run.Omissions
	}
	if found.filed != nil {
		filled.Files = found.filed.Files
		return filled, nil
	}
	made, err := s.ensureFill(ctx, found.id, query.Format)
	if err != nil {
		return nil, err
	}
	filled.Form, filled.Files = made.Report, made.files()
	return filled, nil
}

// File is a filing's send gate. The files commit with the decision, so a caller who
// then loses them has lost nothing: for a run that was filed, it returns the record again.
func (s *Service) File(ctx context.Context, by model.Caller, name string, decision model.FileDecision) (*model.FileAnswer, error) {
	found, err := s.findFilingRun(ctx, by, name, decision.Target)
	if err != nil {
		return nil, err
	}
	repeated := found.filed != nil
	if !repeated {
		fileErr := s.fileHeld(ctx, by, found, decision)
		found, err = s.findFilingRun(ctx, by, found.id.Call, found.target())
		if err != nil || found.filed == nil {
			return nil, cmp.Or(fileErr, err)
		}
		// Someone else came first.
		repeated = fileErr != nil
	}
	if decision.Digest != "" && decision.Digest != found.filed.Result {
		return nil, model.Conflict("run %d of %s was filed with another digest than that: review it again", found.id.Run, name)
	}
	return &model.FileAnswer{
		ID: found.view.ID, Version: found.id.Version, State: found.run.State,
		Filed: *found.filed, Omissions: found.run.Omissions, Repeated: repeated,
	}, nil
}

// fileHeld returns nil only if it has filed the run itself.
func (s *Service) fileHeld(ctx context.Context, by model.Caller, found *filingRun, decision model.FileDecision) error {
	gate := model.Decision{Target: found.target(), Digest: decision.Digest, Reason: strings.TrimSpace(decision.Note), Stale: decision.Stale}
	entry := &model.FilingEntry{Attestor: strings.TrimSpace(decision.Attestor)}
	if err := checkRemarks(gate.Reason); err != nil {
		return err
	}
	if err := checkLabel("the attestor's name (--attestor)", entry.Attestor); err != nil {
		return err
	}
	made, err := s.ensureFill(ctx, found.id, decision.Format)
	if err != nil {
		return err
	}
	if len(made.Drafts) == 0 {
		refusal := model.Conflict("%s cannot be filed: %v", found.view.ID, made.Report.Err())
		refusal.Code = "form"
		return refusal
	}
	if found.run != nil && gate.Reason == "" {
		if err := requireWhole(found.view.ID, found.run); err != nil {
			return err
		}
	}
	entry.Files = made.files()
	// Last, since a large form takes a while.
	if err := s.recheckAtGate(ctx, found.id.Call, messages.ActionSend, gate); err != nil {
		return err
	}
	return s.transact(ctx, found.id.Call, func(c *call) error {
		v, o := c.find(found.id)
		if err := c.keepFill(ctx, v, o, made); err != nil {
			return err
		}
		d := &deciding{call: c, Decision: gate, action: messages.ActionSend, person: by.Name, v: v, run: o.run, filing: entry}
		return d.sendHeld(ctx)
	})
}

// requireWhole refuses a result that may lack data. A form fills it with zeros, which look like an answer.
func requireWhole(id string, run *model.Run) error {
	switch {
	case run.Rows == 0:
		refusal := model.Conflict("the result of %s has no rows, as it would with a mistyped parameter or a period that is not loaded. "+
			"If there is really nothing to report, say why with --note", id)
		refusal.Code = "empty"
		return refusal
	case len(run.Gaps) > 0:
		refusal := model.Conflict("the result of %s may lack business: %s. %s, and run it again. To file it as it is, say why with --note",
			id, run.Gaps[0], findings.GapAdvice)
		refusal.Code = "gap"
		return refusal
	}
	return nil
}

// keepFill makes the drafts permanent, if they are still the ones that were made.
func (c *call) keepFill(ctx context.Context, v *version, o *outcome, made *fill) error {
	stored, err := c.loadFill(ctx, v, o.run)
	if err != nil {
		return err
	}
	if o.state != messages.StateHeld || !slices.Equal(stored.Drafts, made.Drafts) {
		return model.Conflict("%s has moved on: review it again", c.name())
	}
	for _, draft := range stored.Drafts {
		if err := kept.Keep(ctx, c.tx, draft); err != nil {
			return err
		}
	}
	c.tx.Queue(`DELETE FROM filing_fills WHERE call_id = $1 AND version = $2 AND run = $3`, c.id, v.Version, o.run)
	return nil
}

// file is [call.send] for a filing. It takes the place of what was filed before, in any version.
func (c *call) file(v *version, s step) error {
	filed := v.outcome(v.Run)
	filed.sentBy = s.actor
	if err := c.move(v, s); err != nil {
		return err
	}
	for _, earlier := range c.versions {
		for _, o := range earlier.inUse() {
			if o == filed {
				continue
			}
			if err := c.replace(earlier, o, s.actor); err != nil {
				return err
			}
		}
	}
	return nil
}

// RecordReceipt puts the requester's acknowledgement on the trail. A later one is added, and replaces nothing.
func (s *Service) RecordReceipt(ctx context.Context, by model.Caller, name string, request model.ReceiptRequest) (*model.Call, error) {
	found, err := s.findFilingRun(ctx, by, name, request.Target)
	if err != nil {
		return nil, err
	}
	if filed := found.view.Record.Filed; request.Run == 0 && len(filed) > 0 {
		found.filed = &filed[len(filed)-1]
	}
	if found.filed == nil {
		return nil, refuseOutOfTurn(found.view.ID, "a receipt is for a run that was filed, and this one was not")
	}
	entry := &model.FilingEntry{Reference: strings.TrimSpace(request.Reference)}
	if err := checkLabel("the receipt's reference", entry.Reference); err != nil {
		return nil, err
	}
	var upload kept.Upload
	if err := upload.Attach(model.RoleReceipt, request.Attachments); err != nil {
		return nil, err
	}
	entry.Files = upload.Files
	err = s.ledger.Transact(ctx, func(tx *ledger.Tx) error {
		tx.Long()
		if err := upload.Store(ctx, tx); err != nil {
			return err
		}
		return s.change(ctx, tx, found.id.Call, func(c *call) error {
			return c.acknowledge(ctx, c.version(found.id.Version), step{actor: by.Name, run: found.filed.Run, filing: entry})
		})
	})
	if err != nil {
		return nil, err
	}
	return s.Show(ctx, by, found.id.Call, found.id.Version)
}

func (c *call) acknowledge(ctx context.Context, v *version, s step) error {
	record, err := c.loadFilingRecord(ctx, v)
	if err != nil {
		return err
	}
	isSame := func(known model.Receipt) bool {
		return known.Reference == s.filing.Reference && (len(s.filing.Files) == 0 || slices.Equal(known.Files, s.filing.Files))
	}
	switch {
	case slices.ContainsFunc(record.FiledRun(s.run).Receipts, isSame):
		return nil
	case v.stateOf(s.run).Allows(messages.ActionReceive):
		s.action = messages.ActionReceive
		return c.move(v, s)
	}
	s.action = model.ActionReceipt
	c.record(v, s, nil)
	return nil
}

// Download writes a file. After an error, what it wrote is to be thrown away.
type Download func(ctx context.Context, w io.Writer) error

// FilingFile opens any file of a filing by its SHA-256: one that its trail names, or one of its held result.
func (s *Service) FilingFile(ctx context.Context, by model.Caller, name string, digest messages.Digest) (found Download, err error) {
	if err := by.Need(model.Reviewer); err != nil {
		return nil, err
	}
	err = s.inspectFiling(ctx, name, model.Target{}, func(c *call, v *version, run int) error {
		audit, err := c.loadAudit(ctx)
		if err != nil {
			return err
		}
		for _, file := range examiner.Files(audit) {
			if file.SHA256 == digest {
				found = func(ctx context.Context, w io.Writer) error { return kept.Copy(ctx, s.ledger, file.KeptFile, w) }
				return nil
			}
		}
		held, err := c.loadFill(ctx, v, run)
		if err != nil {
			return err
		}
		for _, draft := range held.Drafts {
			if draft.SHA256 == digest {
				found = func(ctx context.Context, w io.Writer) error { return draft.Copy(ctx, s.ledger, w) }
				return nil
			}
		}
		return model.NotFound("%s has no file with the SHA-256 %.64s", c.name(), digest)
	})
	return found, err
}

// ExportFiling opens the examiner's folder of a filing, with all its versions, as a zip.
func (s *Service) ExportFiling(ctx context.Context, by model.Caller, name string) (Download, error) {
	if err := by.Need(model.Reviewer); err != nil {
		return nil, err
	}
	source := examiner.Source{Org: s.config.Org, ExportedBy: by.Name, Signer: s.signer}
	err := s.inspectFiling(ctx, name, model.Target{}, func(c *call, _ *version, _ int) (err error) {
		source.Audit, err = c.loadAudit(ctx)
		if err == nil && !source.Audit.Verified {
			return model.Conflict("the audit trail of %s does not verify, so it is not signed: %s", c.name(), source.Audit.Problem)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	key := filingPrefix + source.Audit.CallID
	source.File = func(ctx context.Context, file model.KeptFile, w io.Writer) error {
		return kept.Copy(ctx, s.ledger, file, w)
	}
	source.Request = func(ctx context.Context, version int) (body []byte, err error) {
		err = s.ledger.Pool().QueryRow(ctx, `SELECT body FROM call_bodies WHERE call_id = $1 AND version = $2`, key, version).Scan(&body)
		return body, err
	}
	source.Result = func(ctx context.Context, run model.Target, w io.Writer) error {
		result, err := s.Result(ctx, by, key, run, "")
		if err != nil {
			return err
		}
		return result.Save(ctx, w)
	}
	return source.WriteZip, nil
}
