package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// badgePrefix starts the name of the one connection that each running worker keeps open.
const badgePrefix = "datacall worker with "

// BadgesSQL gives the badge of each running worker. It works on any connection of the worker's role.
const BadgesSQL = `SELECT substr(application_name, length('` + badgePrefix + `') + 1) AS badge FROM pg_stat_activity
	WHERE starts_with(application_name, '` + badgePrefix + `') AND usename = current_user AND datname = current_database()`

// Wear shows the other workers a text of up to 40 bytes for as long as this one runs. Call it before [Ledger.Run].
func (l *Ledger) Wear(badge string) { l.badge = badge }

// Badges returns what each running worker wears.
func (l *Ledger) Badges(ctx context.Context) ([]string, error) {
	rows, _ := l.short.Query(ctx, BadgesSQL)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}
