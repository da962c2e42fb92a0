package calls_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/forms"
	"github.com/datacall/datacall/worker/calls/examiner"
	"github.com/datacall/datacall/worker/calls/policy"
	"github.com/datacall/datacall/worker/calls/results"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

func filingOf(id, sql string) model.FilingRequest {
	return model.FilingRequest{ID: id, Pattern: messages.Pattern{Extract: sql}}
}

// hold opens a filing, and takes it as far as its send gate.
func (c *carrier) hold(request model.FilingRequest) *model.Call {
	c.t.Helper()
	if get(c.OpenFiling(c.t.Context(), ann, request))(c.t).State == messages.StateOffered {
		c.pass(request.ID, messages.StateOffered, messages.ActionApprove)
	}
	return c.await(request.ID, messages.StateHeld)
}

func (c *carrier) file(id string) (*model.FileAnswer, error) {
	c.t.Helper()
	digest := c.await(id, messages.StateHeld).Digest
	return c.File(c.t.Context(), ann, id, model.FileDecision{Digest: digest, Attestor: "An Officer", Format: "csv"})
}

func (c *carrier) read(id string, digest messages.Digest) string {
	c.t.Helper()
	var data strings.Builder
	must(c.t, get(c.FilingFile(c.t.Context(), ann, id, digest))(c.t)(c.t.Context(), &data))
	return data.String()
}

func (c *carrier) count(from string) int {
	c.t.Helper()
	return localtest.Value[int](c.t, c.db.SuperuserURL, `SELECT count(*) FROM datacall.`+from)
}

func TestTheNodeCanNeitherSeeNorTouchAFiling(t *testing.T) {
	c, ctx := newCarrier(t, openGates), t.Context()
	c.hold(filingOf("same", "SELECT 'ours' AS whose"))
	equal(t, "policy has approved, and not filed", c.trail("same"), "open approve start finish")
	filed := get(c.file("same"))(t)
	get(c.RecordReceipt(ctx, ann, "same", model.ReceiptRequest{Reference: "R-1"}))(t)
	c.pass("same", messages.StateReceived, messages.ActionRerun)
	c.await("same", messages.StateHeld)
	trail := c.trail("same")
	equal(t, "messages, published or not", c.count("outbox")+int(get(c.broker.State(ctx))(t).Last), 0)
	for _, id := range []string{"same", "filing.same"} {
		equal(t, "status of "+id, get(c.Status(ctx, id))(t), nil)
	}

	// The node is answered as it is for an id that nobody has used.
	for _, id := range []string{"same", "other"} {
		c.notice(messages.Notice{Kind: messages.NoticeReceipt, CallID: id, Version: 1, Run: 1, Result: filed.Result})
		c.notice(messages.Notice{Kind: messages.NoticeResend, CallID: id, Version: 1})
		c.offer(id, "SELECT 'theirs' AS whose")
		c.await("node."+id, messages.StateSent)
		c.notice(messages.Notice{Kind: messages.NoticeCancel, CallID: id, Version: 9})
		c.notice(messages.Notice{Kind: messages.NoticeClose, CallID: id, Version: 9, Disposition: messages.DispositionDelete})
		equal(t, "result messages of "+id, c.resultMessages(id), 2)
	}
	equal(t, "the node's call", c.trail("node.same"), c.trail("other"))
	c.notice(messages.Notice{Kind: messages.NoticeCancel, CallID: "filing.same", Version: 9})

	// A restore, and a stream that has lost everything.
	last := get(c.broker.State(ctx))(t).Last
	must(t, c.Reconcile(ctx, ledger.Gap{First: 1, Last: last, ServerChanged: true, StreamLost: true}))
	c.eventually(func() error {
		if trail := c.trail("node.same"); !strings.HasSuffix(trail, "resend") {
			return fmt.Errorf("not replayed: %s", trail)
		}
		return nil
	})
	equal(t, "the filing's trail", c.trail("same"), trail)
	equal(t, "what was filed", c.read("same", filed.SHA256), "whose\nours\n")
	var listed []string
	for _, call := range get(c.List(ctx, model.CallFilter{}))(t).Calls {
		listed = append(listed, fmt.Sprint(call.ID, " ", call.Filing))
	}
	equal(t, "list", strings.Join(listed, ", "), "other false, node.same false, same true")

	_, err := c.OpenFiling(ctx, ann, filingOf("other", "SELECT 1"))
	refused(t, err, "the node has a call named other")
	_, err = c.File(ctx, ann, "other", model.FileDecision{Attestor: "An Officer"})
	refused(t, err, "not a filing")
	_, err = c.try("same", messages.StateHeld, messages.ActionSend, model.Decision{})
	refused(t, err, "does not go to the node")
}

func TestApprovingAFilingVouchesOnlyForFilings(t *testing.T) {
	c := newCarrier(t, policy.Rule{Gates: policy.Gates})
	c.hold(filingOf("first", "SELECT 1"))
	get(c.file("first"))(t)
	equal(t, "approver", c.hold(filingOf("second", "SELECT 1")).ApprovedBy, model.ActorPolicy)
	c.offer("theirs", "SELECT 1")
	equal(t, "the node's call", c.trail("theirs"), "offer")

	// Nor does filing it count as a person's send.
	c.pass("theirs", messages.StateOffered, messages.ActionApprove)
	c.await("theirs", messages.StateHeld)
	equal(t, "who sent it", c.pass("theirs", messages.StateHeld, messages.ActionSend).Runs[0].SentBy, ann.Name)
	get(c.try("second", messages.StateHeld, messages.ActionDecline, model.Decision{Reason: "wrong"}))(t)
	c.offer("again", "SELECT 1")
	c.await("again", messages.StateSent)
	equal(t, "approver after a no", c.hold(filingOf("third", "SELECT 1")).ApprovedBy, ann.Name)
}

func TestAFormsProblemsStopTheFilingUntilANewVersion(t *testing.T) {
	c, ctx := newCarrier(t), t.Context()
	formOf := func(column string, length int) *forms.Form {
		const definition = "file: {name: out.txt, format: fixed, length: 9, records: [{set: 1, fields: [{column: %s, start: 1, length: " +
			"%d}]}]}"
		return get(forms.New(fmt.Sprintf(definition, column, length), nil))(t)
	}
	request := filingOf("f", "SELECT 12345 AS n")
	request.Form = formOf("wrong", 9)
	offered := get(c.OpenFiling(ctx, ann, request))(t)
	equal(t, "a missing column shows before approval", strings.Contains(fmt.Sprint(offered.Record.Form.Err()), `no column "wrong"`), true)

	request.Form = formOf("n", 2)
	_, err := c.OpenFiling(ctx, ann, request)
	refused(t, err, "add --version 2")
	request.Version = 2
	equal(t, "problems at review", len(c.hold(request).Record.Form.Problems), 1)
	equal(t, "a viewer's report", get(c.Show(ctx, model.Caller{Name: "vic", Role: model.Viewer}, "f", 0))(t).Record.Form, nil)
	_, err = c.file("f")
	refused(t, err, "line 1")

	request.Version, request.Form = 3, formOf("n", 9)
	c.hold(request)
	previewed := get(c.Filled(ctx, ann, "f", model.FillQuery{}))(t).Files[0].SHA256
	equal(t, "preview", c.read("f", previewed), "000012345\r\n")
	_, err = c.File(ctx, ann, "f", model.FileDecision{Attestor: "An Officer"})
	refused(t, err, "pass its --digest")
	equal(t, "filed bytes", get(c.file("f"))(t).SHA256, previewed)

	// What was made from a result that is never filed goes with its rows.
	parts := c.count("parts")
	c.pass("f", messages.StateSent, messages.ActionRerun)
	get(c.try("f", messages.StateHeld, messages.ActionDecline, model.Decision{Reason: "no change"}))(t)
	equal(t, "parts", c.count("parts"), parts)
	equal(t, "fills", c.count("filing_fills WHERE run > 0"), 0)
	equal(t, "filed bytes afterwards", c.read("f", previewed), "000012345\r\n")
}

func TestARowLevelRuleKeepsAFilingOfRecordsFromBeingBlanked(t *testing.T) {
	c := newCarrierWith(t, policy.Policy{
		MinCell: results.MinCell{Size: 5, Action: results.CellSuppress},
		Rules:   []policy.Rule{{Gates: []messages.Action{messages.ActionSend}, Pattern: "plan", RowLevel: true}},
	})
	for name, blanked := range map[string]bool{"plan": false, "other": true} {
		request := filingOf(name, "SELECT 'P1' AS policy, 1 AS n")
		request.Pattern.Name = name
		request.Pattern.Results = []messages.ResultSpec{{Count: "n"}}
		equal(t, name+" is blanked", c.hold(request).CurrentRun().Suppressed > 0, blanked)
	}
}

func TestAnEmptyResultIsFiledOnlyWithANote(t *testing.T) {
	c := newCarrier(t)
	c.hold(filingOf("f", "SELECT 1 AS n WHERE false"))
	_, err := c.file("f")
	equal(t, "refused", strings.Contains(fmt.Sprint(err), "has no rows"), true)
	decision := model.FileDecision{Attestor: "Officer", Format: "csv", Note: "We had no claims from this storm"}
	equal(t, "state", get(c.File(t.Context(), ann, "f", decision))(t).State, messages.StateSent)
}

func TestReviewersWhoFileAtOnceGetOneFiling(t *testing.T) {
	c := newCarrier(t)
	c.hold(filingOf("f", hashes(70_000)))
	answers, failures := make([]*model.FileAnswer, 4), make([]error, 4)
	var reviewers sync.WaitGroup
	for i := range answers {
		reviewers.Go(func() {
			answers[i], failures[i] = c.File(t.Context(), ann, "f", model.FileDecision{Attestor: fmt.Sprint("Officer ", i), Format: "csv"})
		})
	}
	reviewers.Wait()
	firsts := 0
	for i, answer := range answers {
		must(t, failures[i])
		equal(t, "attestor", answer.Attestor, answers[0].Attestor)
		if !answer.Repeated {
			firsts++
		}
	}
	equal(t, "told that they filed it", firsts, 1)
	equal(t, "trail", c.trail("f"), "open approve start finish send")
	equal(t, "bytes, of several parts", len(c.read("f", answers[0].SHA256)), len("md5\n")+70_000*33)

	localtest.Exec(t, c.db.SuperuserURL, `UPDATE datacall.parts SET data = set_byte(data, 9, 0)
		WHERE number = 2 AND bundle IN (SELECT bundle FROM datacall.filing_files)`)
	download := get(c.FilingFile(t.Context(), ann, "f", answers[0].SHA256))(t)
	refused(t, download(t.Context(), new(bytes.Buffer)), "has been changed")
}

func TestTheExaminersFolderShowsAnyChangeYearsLater(t *testing.T) {
	c, ctx := newCarrier(t), t.Context()
	request := filingOf("f", "SELECT 'a<b' AS text")
	request.Attachments = []model.Attachment{{Name: "letter: <1>.txt", Data: []byte("Dear carrier")}, {Name: "empty"}}
	c.hold(request)
	get(c.file("f"))(t)
	request.Version, request.Pattern.Extract = 2, "SELECT 'corrected' AS text"
	c.hold(request)
	get(c.file("f"))(t)
	for _, reference := range []string{"R-1", "R-1", "R-<2>"} {
		get(c.RecordReceipt(ctx, ann, "f", model.ReceiptRequest{Reference: reference, Attachments: request.Attachments}))(t)
	}
	equal(t, "filings that wait", len(get(c.List(ctx, model.CallFilter{Waiting: true}))(t).Calls), 0)
	c.pass("f", messages.StateReceived, messages.ActionClose)
	localtest.Exec(t, c.db.SuperuserURL, `UPDATE datacall.call_versions SET changed_at = now() - interval '30 years'`)
	c.pass("f", messages.StateClosed, model.ActionUnhold) // Any change disposes of what is past its retention.

	var zipped bytes.Buffer
	must(t, get(c.ExportFiling(ctx, ann, "f"))(t)(ctx, &zipped))
	archive, dir := get(zip.NewReader(bytes.NewReader(zipped.Bytes()), int64(zipped.Len())))(t), t.TempDir()
	must(t, os.CopyFS(dir, archive))
	filed := get(examiner.Verify(ctx, dir, c.SigningKey()))(t).Filed
	equal(t, "runs", fmt.Sprint(len(filed), filed[0].Replaced, filed[1].Replaced, filed[1].Receipts), "2 true false [R-1 R-<2>]")

	fails := func(what, key string) {
		t.Helper()
		if _, err := examiner.Verify(ctx, dir, key); err == nil {
			t.Errorf("the folder verifies with %s", what)
		}
	}
	fails("another key", "U"+strings.Repeat("A", 55))
	for _, file := range archive.File {
		path, original := filepath.Join(dir, file.Name), get(fs.ReadFile(archive, file.Name))(t)
		must(t, os.WriteFile(path, append([]byte("x"), original...), 0o600))
		fails(file.Name+" changed", "")
		must(t, os.Remove(path))
		fails(file.Name+" missing", "")
		must(t, os.WriteFile(path, original, 0o600))
	}
	get(examiner.Verify(ctx, dir, ""))(t)
	must(t, os.WriteFile(filepath.Join(dir, "version-2", "other.csv"), nil, 0o600))
	fails("a file added", "")
}

func TestBadFilingsAreRefusedAndLeaveNothing(t *testing.T) {
	c := newCarrier(t)
	for words, spoil := range map[string]func(*model.FilingRequest){
		"letters, digits":  func(r *model.FilingRequest) { r.ID = "a.b" },
		"next version":     func(r *model.FilingRequest) { r.Version = 2 },
		"is unknown":       func(r *model.FilingRequest) { r.Params = messages.Arguments{"year": "2030"} },
		"requester":        func(r *model.FilingRequest) { r.Requester = "two\nlines" },
		"the form":         func(r *model.FilingRequest) { r.Form = &forms.Form{Format: forms.Format, Definition: "cells: 7"} },
		"without a folder": func(r *model.FilingRequest) { r.Attachments = []model.Attachment{{Name: "../letter"}} },
		"rename one":       func(r *model.FilingRequest) { r.Attachments = []model.Attachment{{Name: "a"}, {Name: "A"}} },
		"32 MiB": func(r *model.FilingRequest) {
			r.Attachments = []model.Attachment{{Name: "a", Data: make([]byte, model.MaxAttachmentBytes+1)}}
		},
	} {
		request := filingOf("f", "SELECT 1")
		spoil(&request)
		_, err := c.OpenFiling(t.Context(), ann, request)
		refused(t, err, words)
	}
	equal(t, "rows", c.count("calls")+c.count("parts"), 0)
}

func TestASeriesOpensEachPeriodOnceAcrossDowntime(t *testing.T) {
	c, ctx := newCarrier(t), t.Context()
	year := time.Now().UTC().Year()
	request := model.SeriesRequest{
		Filing:   filingOf("s", "SELECT :'through'"),
		Calendar: model.Calendar{Every: "year", From: fmt.Sprint(year), DueDays: 15},
	}
	request.Filing.Params = messages.Arguments{"through": "{end}"}
	equal(t, "filings so far", len(get(c.StartSeries(ctx, ann, request))(t).Filings), 0)
	get(c.StartSeries(ctx, ann, request))(t)

	// Three years pass with no worker, and a person has opened one of them.
	get(c.OpenFiling(ctx, ann, filingOf(fmt.Sprint("s-", year-2), "SELECT 'by hand'")))(t)
	localtest.Exec(t, c.db.SuperuserURL, `UPDATE datacall.filing_series
		SET template = convert_to(replace(convert_from(template, 'UTF8'), $1, $2),
		'UTF8')`, fmt.Sprintf(`"%d"`, year), fmt.Sprintf(`"%d"`, year-3))
	for range 3 {
		must(t, c.ledger.Transact(ctx, func(tx *ledger.Tx) error {
			tx.Schedule(ledger.Task{Kind: "filing_series", Key: "s"})
			return nil
		}))
	}
	last := c.await(fmt.Sprint("s-", year-1), messages.StateOffered)
	equal(t, "parameter", last.Params["through"], fmt.Sprint(year-1, "-12-31"))
	equal(t, "deadline", last.Deadline.UTC().Format(time.DateTime), fmt.Sprint(year, "-01-15 23:59:59"))
	equal(t, "versions", c.count("call_versions"), 3)
	equal(t, "next", get(c.ListSeries(ctx))(t).Series[0].Next.ID, fmt.Sprint("s-", year))

	_, err := c.StartSeries(ctx, ann, request)
	refused(t, err, "goes on with another request")
	equal(t, "next once ended", get(c.EndSeries(ctx, ann, "s"))(t).Next, nil)
	equal(t, "jobs", c.count("jobs WHERE kind = 'filing_series'"), 0)
	for from, words := range map[int]string{year - 2: "from a later period", year - 100: "over 60 periods"} {
		request.Calendar.From = fmt.Sprint(from)
		_, err = c.StartSeries(ctx, ann, request)
		refused(t, err, words)
	}
	request.Calendar.From = fmt.Sprint(year)
	equal(t, "next once started anew", get(c.StartSeries(ctx, ann, request))(t).Next.ID, fmt.Sprint("s-", year))
	request.Filing.Params["through"] = "{ned}"
	_, err = c.StartSeries(ctx, ann, request)
	refused(t, err, "has {ned}")
}

func TestAFilingThatNeedsAWithheldColumnIsApprovedByAPersonEachTime(t *testing.T) {
	c := newCarrier(t, policy.Rule{Gates: []messages.Action{messages.ActionApprove}})
	for _, id := range []string{"june", "july"} {
		get(c.OpenFiling(t.Context(), ann, filingOf(id, "SELECT count(vin) AS vins FROM personal_auto_policy")))(t)
		allow := model.Decision{Allow: []string{"personal_auto_policy.vin"}}
		get(c.try(id, messages.StateOffered, messages.ActionApprove, allow))(t)
		equal(t, "what was filed", c.read(id, get(c.file(id))(t).SHA256), "vins\n0\n")
	}
}
