package hds

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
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

// SuperuserSQL is the script that settles everything in Unhardened.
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
	if err := setup.Validate(); err != nil {
		return "", err
	}
	logins, err := setup.logins()
	if err != nil {
		return "", err
	}
	worker, workerErr := logins.worker.salted()
	pattern, patternErr := logins.pattern.salted()
	rehearsal, rehearsalErr := logins.rehearsal.salted()
	if err := errors.Join(workerErr, patternErr, rehearsalErr); err != nil {
		return "", err
	}
	return names{Schemas: setup.Schemas, Worker: worker, Pattern: pattern, Rehearsal: rehearsal}.render("init.sql")
}

func (l login) salted() (role, error) {
	if l.password == "" {
		return role{Name: l.role}, nil
	}
	verifier, err := PasswordVerifier(l.password)
	return role{Name: l.role, Verifier: verifier}, err
}

// Init creates or upgrades the HDS, wholly or not at all, and is safe to repeat.
// The administrator needs CREATEROLE, and CREATE on the database.
func Init(ctx context.Context, adminURL string, setup Setup) (*InitReport, error) {
	script, err := Script(setup)
	if err != nil {
		return nil, err
	}
	report := &InitReport{Version: Version, Unhardened: []Finding{}}
	err = asAdministrator(ctx, adminURL, func(conn *pgx.Conn) error {
		results, err := conn.PgConn().Exec(ctx, script).ReadAll()
		// The script's only query is its list of findings.
		for _, result := range results {
			for _, row := range result.Rows {
				report.Unhardened = append(report.Unhardened, Finding{Problem: string(row[0]), Fix: string(row[1])})
			}
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("initialise the HDS: %w", err)
	}
	return report, nil
}
