package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/worker/ledger"
)

// checkLedger reports on the running workers, and on what they found after a restore or a failover.
func (p Postgres) checkLedger(ctx context.Context, n *Notes, conn *pgx.Conn) {
	checkPeers(ctx, n, conn)
	var serverChanged, hadStream bool
	query := fmt.Sprintf(`SELECT server <> %[1]s.server_identity(), stream <> '' FROM %[1]s.bookmark`, hds.LedgerSchema)
	err := conn.QueryRow(ctx, query).Scan(&serverChanged, &hadStream)
	if notMigrated(err) || !n.Passed(err, seeServerLog) {
		return
	}
	if p.NoBroker && hadStream {
		n.Add(Warning, "this carrier has had a node, and without nats.url it gets no calls from that and sends it nothing",
			"Set nats.url on every worker, unless the carrier has left its node.")
	}
	if serverChanged && (hadStream || !p.NoBroker) {
		n.Add(Warning,
			"the database was restored or failed over, and calls wait until a worker has compared the ledger with the out stream",
			"Start a worker that can reach the broker, and run doctor again.")
	}
	checkRecoveries(ctx, n, conn)
	checkPaused(ctx, n, conn)
}

// checkRecoveries reports what workers found in the last week.
func checkRecoveries(ctx context.Context, n *Notes, conn *pgx.Conn) {
	rows, _ := conn.Query(ctx, `SELECT at, finding FROM `+hds.LedgerSchema+`.call_recoveries
		WHERE at > now() - interval '7 days' AND finding IS NOT NULL ORDER BY id DESC LIMIT 5`)
	var at time.Time
	var finding string
	_, err := pgx.ForEachRow(rows, []any{&at, &finding}, func() error {
		n.Add(
			Warning,
			fmt.Sprintf("at %s a worker found that %s", at.UTC().Format(time.RFC3339), finding),
			"`datacall calls audit ID` says what became of each call. Redo the loads, `expose` changes and token revocations that "+
				"were lost.",
		)
		return nil
	})
	if !notMigrated(err) {
		n.Passed(err, seeServerLog)
	}
}

func checkPaused(ctx context.Context, n *Notes, conn *pgx.Conn) {
	var paused []string
	var policyPaused bool
	err := conn.QueryRow(ctx, fmt.Sprintf(`SELECT ARRAY(SELECT DISTINCT call_id FROM %[1]s.call_outcomes WHERE paused ORDER BY 1),
		EXISTS (SELECT FROM %[1]s.call_recoveries WHERE policy_paused)`, hds.LedgerSchema)).Scan(&paused, &policyPaused)
	if notMigrated(err) || !n.Passed(err, seeServerLog) {
		return
	}
	const fix = "Withhold or decline again whatever was withheld since the backup, and then run `datacall calls resume`."
	if len(paused) > 0 {
		named := strings.Join(paused[:min(len(paused), 20)], ", ")
		n.Add(Problem, fmt.Sprintf("sent results are paused, since they may have been withheld (%d calls): %s", len(paused), named), fix)
	}
	if policyPaused {
		n.Add(Problem, "policy sends and releases nothing, since decisions may have been lost with the database", fix)
	}
}

// notMigrated reports a table or column that no worker of this version has yet created.
func notMigrated(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (refusal.Code == "42P01" || refusal.Code == "42703")
}

func checkPeers(ctx context.Context, n *Notes, conn *pgx.Conn) {
	rows, _ := conn.Query(ctx, ledger.PeerSettingsSQL)
	peers, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if !n.Passed(err, seeServerLog) || len(peers) == 0 {
		return
	}
	different := slices.Compact(slices.Sorted(slices.Values(peers)))
	n.expect(fmt.Sprintf("the running workers (%d) have %s", len(peers), peers[0]),
		expectation{len(different) == 1, Problem,
			"the running workers have different policies or signing keys: " + strings.Join(different, "; "),
			"Give all of them the same policy and signing_key, and restart those that differ. Each logs its own when it starts."})
}
