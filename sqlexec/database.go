package sqlexec

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/session"
)

// databaseSQL tells one database from every other. A replica or a restored copy has its
// origin's system identifier and oids, but not the microsecond at which it started.
const databaseSQL = `SELECT format('%s %s', extract(epoch FROM pg_postmaster_start_time()), oid), datname::text
	FROM pg_database WHERE datname = current_database()`

type database struct{ Identity, Name string }

// checkOneDatabase refuses URLs that would have patterns answer from other data than the ledger accounts for.
func (s *Sandbox) checkOneDatabase(ctx context.Context) error {
	type setting struct {
		name string
		link *session.Link
	}
	var settings []setting
	if s.worker != nil {
		settings = append(settings, setting{"database_url", s.worker})
	}
	settings = append(settings, setting{"pattern_url", s.patterns.Keeper.Own})
	if s.rehearsals != nil {
		settings = append(settings, setting{"rehearsal_url", s.rehearsals.Keeper.Own})
	}
	if len(settings) == 1 {
		return nil
	}

	var first database
	for i, each := range settings {
		found, err := session.Query(ctx, each.link, pgx.RowToStructByPos[database], databaseSQL)
		if err != nil {
			return fmt.Errorf("%s: %w", each.name, err)
		}
		if i == 0 {
			first = found[0]
		}
		if found[0] != first {
			return fmt.Errorf("%s reaches another database (%q at %s) than %s (%q at %s): all three URLs must reach the same one",
				each.name, found[0].Name, each.link.Address(), settings[0].name, first.Name, settings[0].link.Address())
		}
	}
	return nil
}
