package doctor

import (
	"context"
	"errors"
	"fmt"

	"github.com/Masterminds/semver/v3"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/datacall/datacall/sqlexec"
	"github.com/datacall/datacall/sqlexec/hds"
)

const runInit = "Run `datacall init`."

// checkHDS reports whether there is one.
func (p Postgres) checkHDS(ctx context.Context, n *Notes, conn *pgx.Conn) bool {
	var version string
	if err := conn.QueryRow(ctx, `SELECT `+pgx.Identifier{p.Sandbox.Schemas.Patterns, "hds_version"}.Sanitize()+`()`).Scan(&version); err != nil {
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
	if refusal, ok := errors.AsType[*pgconn.PgError](err); !errors.Is(err, pgx.ErrNoRows) && (!ok || refusal.Code != "42P01") {
		n.Passed(err, "Use the role that created the ledger in database_url, or hand its tables over with REASSIGN OWNED.")
	}
	order := installed.Compare(semver.MustParse(hds.Version))
	versions := fmt.Sprintf("the HDS is at version %s, and this datacall has %s", version, hds.Version)
	n.expect("the HDS is at version "+version,
		expectation{order >= 0, Problem, versions, runInit},
		expectation{order <= 0, Warning, versions, "Upgrade datacall."},
		expectation{owner == p.Sandbox.Org, Problem, fmt.Sprintf("the ledger belongs to the carrier %q, and org is %q", owner, p.Sandbox.Org),
			"Correct org, or give this carrier a database of its own."})
	return true
}

func (p Postgres) checkPrivileges(ctx context.Context, n *Notes, worker, pattern, rehearsal *pgx.Conn) {
	const fix = "Name a new role in its URL and run `datacall init`, or run these statements as a superuser."
	patternSafe := n.Passed(hds.CheckPatternRole(ctx, pattern, p.Sandbox.Schemas), fix)
	if n.Passed(hds.CheckRehearsalRole(ctx, rehearsal, p.Sandbox.Schemas), fix) && patternSafe {
		if sandbox, err := sqlexec.Open(ctx, p.Sandbox); n.Passed(err, "Correct the setting that it names.") {
			sandbox.Close()
			n.OK("patterns can read only what is exposed, and rehearsals nothing")
		}
	}

	unsettled, err := hds.Unsettled(ctx, worker, p.setup())
	n.Passed(err, "Correct the URLs, and run `datacall init`.")
	for _, finding := range unsettled {
		n.Add(Warning, finding.Problem, runInit+" If that reports it too, then as a superuser: "+finding.Fix)
	}

	var unlimited bool
	err = pattern.QueryRow(ctx, `SELECT current_setting('temp_file_limit') = '-1'`).Scan(&unlimited)
	if n.Passed(err, seeServerLog) && unlimited {
		n.Add(Warning, "a pattern's sorts can fill the server's disk", fmt.Sprintf(
			"Set temp_file_limit for the server or, as a superuser: ALTER ROLE %s SET temp_file_limit = '20GB';", pgx.Identifier{pattern.Config().User}.Sanitize()))
	}
}
