package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/forms"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
	"github.com/datacall/datacall/worker/client"
)

type callsFile struct {
	Call     callFlags       `embed:""`
	Out      string          `required:"" placeholder:"FILE" help:"Where to write the file. Any transmittal and notice go beside it."`
	Attestor string          `placeholder:"NAME" help:"Who attests to the figures. It is not needed to get a filed run's file again."`
	Digest   messages.Digest `help:"The digest that 'calls show' printed. Filing is refused if the call has moved on."`
	Note     string          `help:"A note for the trail, such as what a correction corrects."`
	Stale    bool            `help:"Go ahead even if the result is stale."`
}

// filedFiles is the report of `calls file`.
type filedFiles struct {
	*client.FileAnswer
	Written []string `json:"written"`
}

func (c *callsFile) Run(a *app) error {
	api, err := a.api()
	if err != nil {
		return err
	}
	if err := checkWritable(c.Out); err != nil {
		return fmt.Errorf("nothing was filed: %w", err)
	}
	answer, err := api.File(a.ctx, c.Call.ID, client.FileDecision{
		Target: c.Call.target(), Digest: c.Digest, Attestor: c.Attestor, Note: c.Note, Stale: c.Stale, Format: formatOfName(c.Out),
	})
	if _, answered := errors.AsType[*client.Error](err); err != nil && !answered {
		return fmt.Errorf("%w\nIt may have been filed. The same command is safe to repeat, and gives the same file", err)
	} else if err != nil {
		return err
	}
	written, err := saveFiling(a, api, c.Call.ID, answer.Files, c.Out)
	if err != nil {
		return fmt.Errorf(
			"%w\nIt is filed, and the worker keeps the file: get it with `datacall calls file %s --version %d --run %d --out FILE`",
			err,
			answer.ID,
			answer.Version,
			answer.Run,
		)
	}
	if err := present(a, filedFiles{answer, written}, showFiledFiles); err != nil || !answer.Partial() {
		return err
	}
	return errPartial
}

func showFiledFiles(filed filedFiles) {
	if filed.Repeated {
		say("%s: run %d was filed before, and nothing has changed. These are the same bytes.", filed.ID, filed.Run)
	} else {
		say("%s: run %d is filed. Once the requester has it, record that with `datacall calls receipt %[1]s`.", filed.ID, filed.Run)
	}
	g := newGrid()
	g.field("Filed", fmt.Sprintf("%s by %s", cellText(filed.FiledAt), filed.FiledBy))
	g.field("Attestor", filed.Attestor)
	g.field("Replaced since", filed.State == messages.StateSuperseded)
	g.field("Withdrawn since", filed.State == messages.StateWithheld)
	for i, path := range filed.Written {
		g.field("Wrote", fmt.Sprintf("%s (SHA-256 %s)", path, filed.Files[i].SHA256))
	}
	g.print()
	if filed.Partial() {
		say("%s Hand in the notice with it.", writers.Omitted(filed.Omissions))
	}
}

// formatOfName matters only for a filing without a form.
func formatOfName(path string) tabular.Format {
	return tabular.Format(strings.ToLower(strings.TrimPrefix(filepath.Ext(path), ".")))
}

// checkWritable finds a mistyped path before a gate is passed.
func checkWritable(path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file: --out names the file to write", path)
	}
	probe, err := os.CreateTemp(filepath.Dir(path), ".datacall-*")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// saveFiling writes the main file last, so that it is never there without its notice. It returns each file's path.
func saveFiling(a *app, api *client.Client, id string, files []client.KeptFile, out string) ([]string, error) {
	paths := make([]string, len(files))
	for i, file := range slices.Backward(files) {
		paths[i] = forms.File{Role: forms.Role(file.Role)}.Beside(out)
		if err := saveFile(paths[i], func(w io.Writer) error { return api.FilingFile(a.ctx, id, file, w) }); err != nil {
			return nil, err
		}
	}
	// An earlier run's notice would be untrue of this one.
	if notice := (forms.File{Role: forms.Notice}).Beside(out); !slices.Contains(paths, notice) {
		if err := os.Remove(notice); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	if name := files[0].Name; formatOfName(name) != formatOfName(out) {
		note("warning: %s has the content of %s, and a program may go by the end of its name", out, name)
	}
	return paths, nil
}

// previewFiling waits for a result, and writes it as it would be filed.
func previewFiling(a *app, api *client.Client, call callFlags, out string) error {
	if err := checkWritable(out); err != nil {
		return err
	}
	awaited, err := awaitRun(a, api, call)
	if err != nil {
		return err
	}
	filled, err := api.Filled(a.ctx, call.ID, client.FillQuery{Target: call.target(), Format: formatOfName(out)})
	if err != nil {
		return err
	}
	run, err := previewedRun(awaited, filled.Run, filled.Digest)
	if err != nil {
		return err
	}
	err = present(a, filled, func(*client.FilledFiles) {
		if filled.Form != nil {
			showFormReport(filled.Form)
		}
		showReview(os.Stdout, run)
	})
	if err != nil {
		return err
	}
	if len(filled.Files) == 0 {
		return filled.Form.Err()
	}
	written, err := saveFiling(a, api, call.ID, filled.Files, out)
	if err != nil {
		return err
	}
	note("Wrote %s, to look at. Only `datacall calls file` puts it on record.", listed(written))
	if filled.Partial() {
		note("%s", writers.Omitted(filled.Omissions))
	}
	return nil
}

// awaitRun returns the call once the run that was named is no longer under way.
func awaitRun(a *app, api *client.Client, named callFlags) (*client.Call, error) {
	for {
		call, err := api.Call(a.ctx, named.ID, int(named.Version))
		if err != nil {
			return nil, err
		}
		underWay := call.State == messages.StateApproved || call.State == messages.StateRunning
		if !underWay || named.RunN != 0 && int(named.RunN) != call.Run {
			return call, nil
		}
		time.Sleep(200 * time.Millisecond)
	}
}

type callsReceipt struct {
	Call      callFlags   `embed:""`
	Reference string      `required:"" placeholder:"TEXT" help:"The portal's confirmation number, or the like."`
	Attach    attachFlags `embed:""`
}

func (c *callsReceipt) Run(a *app) error {
	attachments, err := c.Attach.read()
	if err != nil {
		return err
	}
	receipt := client.ReceiptRequest{Target: c.Call.target(), Reference: c.Reference, Attachments: attachments}
	return report(a, func(api *client.Client) (*client.Call, error) { return api.RecordReceipt(a.ctx, c.Call.ID, receipt) },
		func(call *client.Call) {
			say("%s: the receipt is recorded. Version %d is %s.", call.ID, call.Version, call.State)
		})
}

// showFiling is the part of `calls show` that only a filing has.
func showFiling(record *client.FilingRecord) {
	if record == nil {
		return
	}
	say("\nFiling")
	g := newGrid()
	g.field("  Opened by", record.OpenedBy)
	g.field("  Series", record.Series)
	g.field("  Period", record.Period)
	showKeptFiles(g, "  ", record.Files)
	for _, filed := range record.Filed {
		g.field(fmt.Sprintf("  Run %d filed", filed.Run), fmt.Sprintf("%s by %s", cellText(filed.FiledAt), filed.FiledBy))
		g.field("    Attestor", filed.Attestor)
		g.field("    Note", filed.Note)
		showKeptFiles(g, "    ", filed.Files)
		for _, receipt := range filed.Receipts {
			g.field(
				"    Receipt",
				fmt.Sprintf("%s, recorded %s by %s", receipt.Reference, cellText(receipt.RecordedAt), receipt.RecordedBy),
			)
			showKeptFiles(g, "      ", receipt.Files)
		}
	}
	g.print()
	if form := record.Form; form != nil && len(form.Cells)+len(form.Tables)+len(form.Lines)+len(form.Notes) > 0 {
		say("")
		showFormReport(form)
	}
	showFormProblems(record)
}

func showKeptFiles(g grid, indent string, files []client.KeptFile) {
	for _, file := range files {
		g.field(indent+"File", fmt.Sprintf("%s (%s, %d bytes, SHA-256 %s)", file.Name, file.Role, file.Bytes, file.SHA256))
	}
}

func showFormProblems(record *client.FilingRecord) {
	if record.FormError != "" {
		section("The form could not be checked", record.FormError)
	}
	if record.Form != nil && record.Form.Err() != nil {
		section("It cannot be filed as it is", record.Form.Err().Error())
		say("To change its form or pattern, repeat `datacall calls open` with the next --version.")
	}
}
