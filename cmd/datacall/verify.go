package main

import (
	"fmt"
	"os"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/saved"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
)

type verifyCommand struct {
	File   string      `arg:"" help:"A result that was saved or archived, or a folder from 'calls export'."`
	Key    string      `placeholder:"KEY" help:"The carrier's public signing key. Without it, the signer is shown and not checked."`
	Print  bool        `help:"Print the rows."`
	Output resultFlags `embed:""`
}

type verification struct {
	Verified   bool               `json:"verified"`
	Digest     messages.Digest    `json:"digest"`
	Key        string             `json:"key"`
	KeyChecked bool               `json:"key_checked"`
	Manifest   *messages.Manifest `json:"manifest"`
}

func (c *verifyCommand) Run(a *app) error {
	if info, err := os.Stat(c.File); err == nil && info.IsDir() {
		return c.verifyFolder(a)
	}
	file, err := saved.Open(c.File)
	if err != nil {
		return err
	}
	defer file.Close()
	manifest, err := file.Signed.Open(c.Key)
	if err != nil {
		return err
	}
	result, digest := manifest.Result(file.Page), messages.DigestOf(file.Signed.Body)
	if err := result.Verify(a.ctx); err != nil {
		return err
	}
	if c.Key == "" {
		note(
			"With no key given, the file is only intact, signer unchecked. Anyone can sign one: compare the key with the carrier's, or " +
				"pass --key.",
		)
	}
	if c.Print {
		return c.Output.print(a, result, append(writers.ManifestFacts(manifest, digest), writers.SignatureFacts(file.Signed)...)...)
	}
	if c.Output.Format != tabular.Table {
		note("No rows are written as %s without --print.", c.Output.Format)
	}
	err = present(a, verification{true, digest, file.Signed.Key, c.Key != "", manifest}, func(verification) {
		which := fmt.Sprintf("%s from %s, version %d, run %d", manifest.CallID, manifest.Org, manifest.Version, manifest.Run)
		if c.Key == "" {
			say("%s: intact, signer unchecked.", which)
		} else {
			say("Verified: %s.", which)
		}
		g := newGrid()
		g.field("Signed by", file.Signed.Key)
		g.field("Digest", digest)
		g.field("Data as of", manifest.SnapshotAt)
		g.field("Partial", writers.Omitted(manifest.Omissions))
		g.print()
		for _, sentence := range writers.Covered(manifest.Coverage) {
			say("%s", sentence)
		}
	})
	if err == nil && manifest.Partial() {
		return errPartial
	}
	return err
}
