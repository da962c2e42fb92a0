package console

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/forms"
	"github.com/datacall/datacall/sqlexec/script"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/yamlfile"
	"github.com/datacall/datacall/worker/model"
)

// maxFilingBytes is a workbook and the attachments, with room for a pattern and a form.
const maxFilingBytes = forms.MaxWorkbookBytes + model.MaxAttachmentBytes + 8<<20

type newFilingPage struct {
	model.FilingRequest
	// Day and Arguments are the deadline and the parameters as they were typed.
	Day, Arguments string
	Problem        string
}

func (c *console) showNewFiling(v *visit) error {
	if err := v.by.Need(model.Reviewer); err != nil {
		return err
	}
	return c.askForFiling(v, newFilingPage{}, 0)
}

func (c *console) askForFiling(v *visit, page newFilingPage, status int) error {
	return render(c, v, frame{Template: "new-filing", Title: "Open a filing", Section: "calls", Status: status}, page)
}

// openFiling shows a refusal above the form, which keeps what was typed.
func (c *console) openFiling(v *visit) error {
	if err := v.by.Need(model.Reviewer); err != nil {
		return err
	}
	page := newFilingPage{Day: v.text("deadline"), Arguments: v.lines("params"), FilingRequest: model.FilingRequest{
		ID: v.text("id"), Version: int(v.number("version")), Name: v.text("name"), Requester: v.text("requester"),
		Purpose: v.lines("purpose"), Jurisdiction: v.text("jurisdiction"), Line: v.text("line"),
	}}
	var call *model.Call
	err := page.complete(v)
	if err == nil {
		call, err = c.Calls.OpenFiling(v.ctx, v.by, page.FilingRequest)
	}
	if err != nil {
		refusal := c.Front.Explain(err)
		page.Problem = sentence(refusal.Detail)
		return c.askForFiling(v, page, refusal.Status)
	}
	return v.redirect(linkToCall(call.ID, model.Target{Version: call.Version}).String())
}

// complete reads the deadline, the parameters and the files into the request.
func (p *newFilingPage) complete(v *visit) error {
	files, err := v.wholeFiles(maxFilingBytes)
	if err != nil {
		return err
	}
	if p.Day != "" {
		day, err := time.Parse(time.DateOnly, p.Day)
		if err != nil {
			return model.Invalid("the deadline is a date such as 2030-06-30")
		}
		p.Deadline = day.Add(24*time.Hour - time.Second)
	}
	p.Params, err = parseArguments(p.Arguments)
	if err != nil {
		return err
	}
	if len(files["pattern"]) != 1 {
		return model.Invalid("choose the pattern, which is the file that has the SQL")
	}
	pattern, err := script.Parse(files["pattern"][0].Name, files["pattern"][0].Data)
	if err != nil {
		return model.Invalid("%v", err)
	}
	p.Pattern, p.Attachments = *pattern, files["attachment"]
	p.Form, err = formOf(files["form"], files["workbook"])
	return err
}

func parseArguments(lines string) (arguments messages.Arguments, err error) {
	for line := range strings.Lines(lines) {
		if strings.TrimSpace(line) == "" {
			continue
		}
		name, value, isPair := strings.Cut(line, "=")
		name = strings.TrimSpace(name)
		if _, repeated := arguments[name]; repeated || !isPair {
			return nil, model.Invalid("give each parameter once, on a line of its own, such as year=2025")
		}
		if arguments == nil {
			arguments = messages.Arguments{}
		}
		arguments[name] = strings.TrimSpace(value)
	}
	return arguments, nil
}

// formOf takes the uploaded workbook for the one that the definition names. The service checks the two.
func formOf(definitions, workbooks []model.Attachment) (*forms.Form, error) {
	if len(definitions) == 0 && len(workbooks) > 0 {
		return nil, model.Invalid("a workbook needs its form, which says where the figures go")
	}
	if len(definitions) == 0 {
		return nil, nil
	}
	definition, err := yamlfile.Text(definitions[0].Data)
	if err != nil {
		return nil, model.Invalid("the form: %v", err)
	}
	form := &forms.Form{Format: forms.Format, Definition: definition}
	if len(workbooks) > 0 {
		form.Workbook = workbooks[0].Data
	}
	return form, nil
}

func (c *console) file(v *visit) error {
	decision := model.FileDecision{
		Target: v.target(), Digest: messages.Digest(v.text("digest")), Attestor: v.text("attestor"), Note: v.lines("note"),
		Stale: v.text("stale") != "", Format: tabular.XLSX,
	}
	if decision.Version == 0 || decision.Digest == "" {
		return errUnbound
	}
	answer, err := c.Calls.File(v.ctx, v.by, v.request.PathValue("id"), decision)
	if err != nil {
		return err
	}
	if answer.Repeated && (answer.FiledBy != v.by.Name || answer.Attestor != decision.Attestor) {
		return model.Conflict("%s had filed it already, attested by %s", answer.FiledBy, answer.Attestor)
	}
	return v.redirect(linkToCall(answer.ID, model.Target{Version: answer.Version}).String())
}

func (c *console) recordReceipt(v *visit) error {
	if err := v.by.Need(model.Reviewer); err != nil {
		return err
	}
	files, err := v.wholeFiles(model.MaxAttachmentBytes)
	if err != nil {
		return err
	}
	request := model.ReceiptRequest{Target: v.target(), Reference: v.text("reference"), Attachments: files["attachment"]}
	call, err := c.Calls.RecordReceipt(v.ctx, v.by, v.request.PathValue("id"), request)
	if err != nil {
		return err
	}
	return v.redirect(linkToCall(call.ID, model.Target{Version: call.Version}).String())
}

// downloadDraft gives the very bytes that filing the held result would keep.
func (c *console) downloadDraft(v *visit) error {
	filled, err := c.Calls.Filled(v.ctx, v.by, v.request.PathValue("id"), model.FillQuery{Target: v.target(), Format: tabular.XLSX})
	if err != nil {
		return err
	}
	if len(filled.Files) == 0 {
		return model.Conflict("the result does not fit its form, so there is no file yet")
	}
	draft := filled.Files[0]
	draft.Name = "preview-" + draft.Name
	return c.sendFile(v, draft)
}

// downloadKept takes the file's name from the filing's record, and not from the address.
func (c *console) downloadKept(v *visit) error {
	call, err := c.Calls.Show(v.ctx, v.by, v.request.PathValue("id"), v.target().Version)
	if err != nil {
		return err
	}
	record := cmp.Or(call.Record, new(model.FilingRecord))
	kept := slices.Clone(record.Files)
	for _, filed := range record.Filed {
		kept = append(kept, filed.Files...)
		for _, receipt := range filed.Receipts {
			kept = append(kept, receipt.Files...)
		}
	}
	for _, file := range kept {
		if string(file.SHA256) == v.request.PathValue("digest") {
			return c.sendFile(v, file)
		}
	}
	return errNoSuchPage
}

func (c *console) sendFile(v *visit, file model.KeptFile) error {
	write, err := c.Calls.FilingFile(v.ctx, v.by, v.request.PathValue("id"), file.SHA256)
	if err != nil {
		return err
	}
	return write(v.ctx, v.attachment(file.Name, "application/octet-stream"))
}

func (c *console) downloadExport(v *visit) error {
	id := v.request.PathValue("id")
	write, err := c.Calls.ExportFiling(v.ctx, v.by, id)
	if err != nil {
		return err
	}
	return write(v.ctx, v.attachment(id+".zip", "application/zip"))
}

// fileLink is a file of a filing. A viewer gets no link.
type fileLink struct {
	model.KeptFile
	Link string
}

// FileLinks lead to files that the filing keeps.
func (p *callPage) FileLinks(files []model.KeptFile) (links []fileLink) {
	for _, file := range files {
		next := fileLink{KeptFile: file}
		if p.IsReviewer {
			next.Link = linkToCall(p.Call.ID, model.Target{Version: p.Call.Version}, "files", string(file.SHA256)).String()
		}
		links = append(links, next)
	}
	return links
}

// DraftLink leads to the held result as it would be filed, or is empty if there is no such file.
func (p *callPage) DraftLink() string {
	if !p.IsReviewer || !p.Call.Filing || p.State != messages.StateHeld || p.misfitsForm() {
		return ""
	}
	return linkToCall(p.Call.ID, p.shown(), "draft").String()
}

func (p *callPage) misfitsForm() bool {
	record := p.Call.Record
	return record != nil && (record.FormError != "" || record.Form != nil && len(record.Form.Problems) > 0)
}
