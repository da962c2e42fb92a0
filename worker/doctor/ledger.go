package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/worker/ledger"
)

// checkLedger reports on the running workers, and on what they found after a restore or a failover.
func checkLedger(ctx context.Context, n *Notes, conn *pgx.Conn) {
	checkPeers(ctx, n, conn)
	var serverChanged bool
	err := conn.QueryRow(ctx, fmt.Sprintf(`SELECT server <> %[1]s.server_identity() FROM %[1]s.bookmark`, hds.LedgerSchema)).Scan(&serverChanged)
	if notMigrated(err) || !n.Passed(err, seeServerLog) {
		return
	}
	if serverChanged {
		n.Add(Warning, "the database was restored or failed over, and its calls wait until a worker has compared the ledger with the out stream",
			"Start a worker that can reach the broker, and run doctor again.")
	}
}

// notMigrated reports a table or column that no worker of this version has yet created.
func notMigrated(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (refusal.Code == "42P01" || refusal.Code == "42703")
}

func checkPeers(ctx context.Context, n *Notes, conn *pgx.Conn) {
	rows, _ := conn.Query(ctx, ledger.BadgesSQL)
	badges, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if !n.Passed(err, seeServerLog) || len(badges) == 0 {
		return
	}
	different := slices.Compact(slices.Sorted(slices.Values(badges)))
	n.expect(fmt.Sprintf("the running workers (%d) have %s", len(badges), badges[0]),
		expectation{len(different) == 1, Problem,
			"the running workers have different policies or signing keys: " + strings.Join(different, "; "),
			"Give all of them the same policy and signing_key, and restart those that differ. Each logs its own when it starts."})
}
