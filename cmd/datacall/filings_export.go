package main

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/datacall/datacall/sqlexec/tabular/writers"
	"github.com/datacall/datacall/sqlexec/tempfile"
	"github.com/datacall/datacall/worker/calls/examiner"
	"github.com/datacall/datacall/worker/client"
)

type callsExport struct {
	ID  string `arg:"" help:"The filing's id."`
	Out string `required:"" placeholder:"DIR" help:"The folder to make. It must not exist yet, or be empty."`
}

// Run gives the folder its name only once it is whole, and has been verified.
func (c *callsExport) Run(a *app) error {
	api, err := a.api()
	if err != nil {
		return err
	}
	out := filepath.Clean(c.Out)
	if entries, err := os.ReadDir(out); len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return usageError("%s exists, and is not an empty folder: name another", out)
	}
	draft, err := os.MkdirTemp(filepath.Dir(out), ".datacall-*")
	if err != nil {
		return fmt.Errorf("cannot make %s: %w", out, errors.Unwrap(err))
	}
	defer os.RemoveAll(draft)
	if err := c.unpack(a, api, draft); err != nil {
		return err
	}
	verified, err := examiner.Verify(a.ctx, draft, "")
	if err != nil {
		return err
	}
	if err := os.Remove(out); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.Rename(draft, out); err != nil {
		return err
	}
	return present(a, verified, func(*examiner.Verification) {
		say("Wrote %s. An examiner checks it with:\n  datacall verify %[1]s --key %s", out, verified.Key)
	})
}

func (c *callsExport) unpack(a *app, api *client.Client, dir string) error {
	download, err := tempfile.New()
	if err != nil {
		return err
	}
	defer download.Close()
	if err := api.ExportFiling(a.ctx, c.ID, download); err != nil {
		return err
	}
	size, err := download.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	archive, err := zip.NewReader(download, size)
	if err != nil {
		return err
	}
	return os.CopyFS(dir, archive)
}

// verifyFolder is `verify` for the folder of `calls export`.
func (c *verifyCommand) verifyFolder(a *app) error {
	if c.Print {
		return usageError("--print takes one result: name a result.zip in the folder")
	}
	verified, err := examiner.Verify(a.ctx, c.File, c.Key)
	if err != nil {
		return err
	}
	if c.Key == "" {
		note("With no key given, the folder is only intact, signer unchecked. Anyone can sign one: pass the carrier's --key.")
	}
	if err := present(a, verified, showVerifiedFolder); err != nil {
		return err
	}
	standsPartial := func(run examiner.FiledRun) bool { return run.Partial() && !run.Replaced && !run.Withdrawn }
	if slices.ContainsFunc(verified.Filed, standsPartial) {
		return errPartial
	}
	return nil
}

func showVerifiedFolder(folder *examiner.Verification) {
	if folder.KeyChecked {
		say("Verified: the filing %s from %s.", folder.ID, folder.Org)
	} else {
		say("The filing %s from %s: intact, signer unchecked.", folder.ID, folder.Org)
	}
	g := newGrid()
	g.field("Signed by", folder.Key)
	g.field("Exported", folder.ExportedAt)
	g.field("Trail's head", folder.Head)
	for _, run := range folder.Filed {
		g.field(fmt.Sprintf("Version %d, run %d", run.Version, run.Run), run.Path)
		g.field("  SHA-256", run.SHA256)
		g.field("  Approved by", run.ApprovedBy)
		g.field("  Filed", fmt.Sprintf("%s by %s", cellText(run.FiledAt), run.FiledBy))
		g.field("  Attestor", run.Attestor)
		g.field("  Receipts", run.Receipts)
		g.field("  Partial", writers.Omitted(run.Omissions))
		g.field("  Replaced", run.Replaced)
		g.field("  Withdrawn", run.Withdrawn)
	}
	g.print()
	if len(folder.Filed) == 0 {
		say("Nothing of it had been filed.")
	}
}
