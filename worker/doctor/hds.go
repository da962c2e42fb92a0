package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec"
	"github.com/datacall/datacall/sqlexec/hds"
)

const runInit = "Run `datacall init`."

// checkHDS reports whether there is one.
func (p Postgres) checkHDS(ctx context.Context, n *Notes, conn *pgx.Conn) bool {
	var version string
	function := pgx.Identifier{p.Sandbox.Schemas.Patterns, "hds_version"}.Sanitize()
	if err := conn.QueryRow(ctx, `SELECT `+function+`()`).Scan(&version); err != nil {
		n.Add(Problem, "there is no HDS here: "+err.Error(), runInit)
		return false
	}
	installed, err := semver.NewVersion(version)
	if !n.Passed(err, runInit) {
		return false
	}
	// The ledger has no tables until a worker has started.
	owner := p.Sandbox.Org
	err = conn.QueryRow(ctx, `SELECT value FROM `+hds.LedgerSchema+`.facts WHERE name = 'org'`).Scan(&owner)
	if !errors.Is(err, pgx.ErrNoRows) && !notMigrated(err) {
		n.Passed(err, "Use the role that created the ledger in database_url, or hand its tables over with REASSIGN OWNED.")
	}
	order := installed.Compare(semver.MustParse(hds.Version))
	versions := fmt.Sprintf("the HDS is at version %s, and this datacall has %s", version, hds.Version)
	n.expect("the HDS is at version "+version,
		expectation{order >= 0, Problem, versions, runInit},
		expectation{order <= 0, Warning, versions, "Upgrade datacall."},
		expectation{owner == p.Sandbox.Org, Problem,
			fmt.Sprintf("the ledger belongs to the carrier %q, and org is %q", owner, p.Sandbox.Org),
			"Correct org, or give this carrier a database of its own."})
	return true
}

func (p Postgres) checkPrivileges(ctx context.Context, n *Notes, worker, pattern, rehearsal *pgx.Conn) {
	const fix = "Name a new role in its URL and run `datacall init`, or run these statements as a superuser."
	patternSafe := n.Passed(hds.CheckPatternRole(ctx, pattern, p.Sandbox.Schemas), fix)
	if n.Passed(hds.CheckRehearsalRole(ctx, rehearsal, p.Sandbox.Schemas), fix) && patternSafe {
		sandbox, err := sqlexec.Open(ctx, p.Sandbox)
		if n.Passed(err, "Correct the setting that it names.") {
			sandbox.Close()
			n.OK("patterns can read only what is exposed, and rehearsals nothing")
		}
	}

	unsettled, err := hds.Unsettled(ctx, worker, p.setup())
	n.Passed(err, "Correct the URLs, and run `datacall init`.")
	for _, finding := range unsettled {
		n.Add(Warning, finding.Problem, runInit+" If that reports it too, then as a superuser: "+finding.Fix)
	}

	checkTempFileLimit(ctx, n, pattern, "a pattern's", "20GB")
	checkTempFileLimit(ctx, n, rehearsal, "a rehearsal's", "1GB")
	p.checkRowSecurity(ctx, n, pattern)
}

func checkTempFileLimit(ctx context.Context, n *Notes, conn *pgx.Conn, whose, advised string) {
	var unlimited bool
	err := conn.QueryRow(ctx, `SELECT current_setting('temp_file_limit') = '-1'`).Scan(&unlimited)
	if !n.Passed(err, seeServerLog) || !unlimited {
		return
	}
	role := pgx.Identifier{conn.Config().User}.Sanitize()
	n.Add(Warning, whose+" sorts can fill the server's disk",
		fmt.Sprintf("Set temp_file_limit for the server or, as a superuser: ALTER ROLE %s SET temp_file_limit = '%s';", role, advised))
}

// unlistedFiltersSQL finds the tables with row-level security that the role reads: directly, through
// a view or through a parent table. Listing a parent or a partition in $2 covers both.
const unlistedFiltersSQL = `WITH RECURSIVE source (reader, relation) AS (
		SELECT ev_class, refobjid FROM pg_rewrite
		JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = pg_rewrite.oid AND refclassid = 'pg_class'::regclass
		UNION SELECT inhparent, inhrelid FROM pg_inherits
	), reached (relation) AS (
		SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE nspname = $1 AND relkind IN ('r', 'p', 'v', 'm', 'f') AND has_any_column_privilege(c.oid, 'SELECT')
		UNION SELECT source.relation FROM reached JOIN source ON reader = reached.relation
	)
	SELECT relname::text FROM reached JOIN pg_class c ON c.oid = relation
	WHERE relrowsecurity AND relname <> ALL ($2::text[]) AND NOT EXISTS (
		SELECT FROM (SELECT relid FROM pg_partition_ancestors(c.oid) UNION SELECT relid FROM pg_partition_tree(c.oid)) kin
		JOIN pg_class listed ON listed.oid = relid WHERE listed.relname = ANY ($2::text[]))
	ORDER BY 1`

func (p Postgres) checkRowSecurity(ctx context.Context, n *Notes, pattern *pgx.Conn) {
	rows, _ := pattern.Query(ctx, unlistedFiltersSQL, p.Sandbox.Schemas.Base, append([]string{}, p.Sandbox.RowFilters...))
	tables, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if n.Passed(err, seeServerLog) && len(tables) > 0 {
		n.Add(Problem, "patterns fail on exposed tables whose row-level security could hide records: "+strings.Join(tables, ", "),
			"Where the filter is meant, add the table to the setting row_filters. Otherwise disable its row-level security.")
	}
}
