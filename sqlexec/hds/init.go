package hds

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/packs"
)

// Finding is something wrong with a database's privileges.
type Finding struct {
	Problem string `json:"problem"`
	// Fix is a statement for a superuser to run in the HDS's database.
	Fix string `json:"fix"`
}

// InitReport is the outcome of Init.
type InitReport struct {
	Version string `json:"version"`
	// Unhardened is what the administrator had no right to put right. It is empty, not nil, when there is nothing.
	Unhardened []Finding `json:"unhardened"`
}

// SuperuserSQL is the script that puts right everything in Unhardened.
func (r *InitReport) SuperuserSQL() string {
	var script strings.Builder
	for _, finding := range r.Unhardened {
		script.WriteString(finding.Fix + "\n")
	}
	return script.String()
}

// Script returns the SQL that Init runs, as one transaction that psql takes as
// it is. It holds password verifiers, salted anew each time, and no password.
func Script(setup Setup) (string, error) {
	with, err := setup.names()
	if err != nil {
		return "", err
	}
	for _, login := range []*role{&with.Worker, &with.Pattern, &with.Rehearsal} {
		if login.password == "" {
			continue
		}
		login.Verifier, err = PasswordVerifier(login.password)
		if err != nil {
			return "", err
		}
	}
	with.ByInit = true
	with.packs = packs.Initial()
	return with.render("init.sql")
}

// Init creates or upgrades the HDS with its initial packs, wholly or not at all, and is safe to repeat.
// The administrator needs CREATEROLE, and CREATE on the database.
func Init(ctx context.Context, adminURL string, setup Setup) (*InitReport, error) {
	script, err := Script(setup)
	if err != nil {
		return nil, err
	}
	findings, err := runScript(ctx, adminURL, script)
	if err != nil {
		return nil, fmt.Errorf("initialise the HDS: %w", err)
	}
	return &InitReport{Version: Version, Unhardened: findings}, nil
}

// runScript runs a script whose only query is its list of findings.
func runScript(ctx context.Context, adminURL, script string) ([]Finding, error) {
	findings := []Finding{}
	err := asAdministrator(ctx, adminURL, func(conn *pgx.Conn) error {
		results, err := conn.PgConn().Exec(ctx, script).ReadAll()
		for _, result := range results {
			for _, row := range result.Rows {
				findings = append(findings, Finding{Problem: string(row[0]), Fix: string(row[1])})
			}
		}
		return err
	})
	return findings, err
}
