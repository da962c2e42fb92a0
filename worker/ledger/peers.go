package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Each running worker keeps one connection open, whose application name ends
// in a summary of its settings. So the summary goes away when the worker does.
const peerNamePrefix = "datacall worker with "

// PeerSettingsSQL gives each running worker's summary. It works on any connection of the worker's role.
const PeerSettingsSQL = `SELECT substr(application_name, length('` + peerNamePrefix + `') + 1) AS settings FROM pg_stat_activity
	WHERE starts_with(application_name, '` + peerNamePrefix + `') AND usename = current_user AND datname = current_database()`

// ShowSettings gives the other workers a summary of up to 40 bytes. Call it before [Ledger.Run].
func (l *Ledger) ShowSettings(summary string) { l.settings = summary }

// PeerSettings returns each running worker's summary.
func (l *Ledger) PeerSettings(ctx context.Context) ([]string, error) {
	rows, _ := l.short.Query(ctx, PeerSettingsSQL)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}
