package hds

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Unsettled lists what [Init] would grant, revoke or report, and changes nothing.
// Any role can ask, once the three roles exist.
func Unsettled(ctx context.Context, conn *pgx.Conn, setup Setup) (findings []Finding, err error) {
	with, err := setup.names()
	if err != nil {
		return nil, err
	}
	err = inSession(ctx, conn, with, func(s session) (err error) {
		findings, err = query[Finding](ctx, s, "findings.sql")
		return err
	})
	return findings, err
}
