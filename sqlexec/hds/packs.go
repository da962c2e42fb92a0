package hds

import (
	"context"
	"fmt"

	"github.com/datacall/datacall/sqlexec/packs"
)

// PackScript returns the SQL that [AddPack] runs, as one transaction that psql takes as it is.
func PackScript(setup Setup, pack *packs.Pack) (string, error) {
	with, err := setup.names()
	if err != nil {
		return "", err
	}
	with.packs = []*packs.Pack{pack}
	return with.render("add_pack.sql")
}

// AddPack installs or upgrades a pack, wholly or not at all, and is safe to repeat. Its
// worked examples run before any table is touched. The findings are as for [Init].
func AddPack(ctx context.Context, adminURL string, setup Setup, pack *packs.Pack) ([]Finding, error) {
	script, err := PackScript(setup, pack)
	if err != nil {
		return nil, err
	}
	findings, err := runScript(ctx, adminURL, script)
	if err != nil {
		return nil, fmt.Errorf("add the pack %s: %w", pack.Name, err)
	}
	return findings, nil
}

// Installations gives the names for pack.sql, for each pack that is to be installed.
func (n names) Installations() []names {
	var each []names
	for _, pack := range n.packs {
		with := n
		with.Pack = pack
		each = append(each, with)
	}
	return each
}

// RuleMark, followed by its signature, is the comment of each of the pack's rules.
func (n names) RuleMark() string { return fmt.Sprintf("Rule of the datacall pack %s: ", n.Pack.Name) }
