package hds

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Unsettled lists what [Init] would grant, revoke or report, and changes nothing.
// Any role can ask, once the three roles exist.
func Unsettled(ctx context.Context, conn *pgx.Conn, setup Setup) (findings []Finding, err error) {
	logins, err := setup.logins()
	if err != nil {
		return nil, err
	}
	with := names{
		Schemas:   setup.Schemas,
		Worker:    role{Name: logins.worker.role},
		Pattern:   role{Name: logins.pattern.role},
		Rehearsal: role{Name: logins.rehearsal.role},
	}
	err = inSession(ctx, conn, with, func(s session) (err error) {
		findings, err = query[Finding](ctx, s, "findings.sql")
		return err
	})
	return findings, err
}
