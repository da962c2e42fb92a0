package sqlexec

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

// linkTimeout bounds a query on a link, and the efforts to end a backend.
const linkTimeout = 5 * time.Second

var linkSettings = map[string]string{
	"application_name": "datacall keeper",
	"search_path":      catalogOnly,
	"jit":              "off",
	// A heartbeat must not queue behind a table's lock.
	"lock_timeout": "200ms",
}

// link is one connection for the sandbox's own queries, opened when it is needed.
// No pattern ever runs on it.
type link struct {
	config *pgx.ConnConfig
	mutex  sync.Mutex
	conn   *pgx.Conn
}

func newLink(purpose, url string) (*link, error) {
	config, err := parseURL(purpose, url, linkSettings)
	return &link{config: config}, err
}

// query runs SQL that is safe to repeat, again if the kept connection has gone stale.
func query[T any](ctx context.Context, l *link, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	ctx, cancel := context.WithTimeout(ctx, linkTimeout)
	defer cancel()
	for {
		fresh := l.conn == nil || l.conn.IsClosed()
		if fresh {
			conn, err := pgx.ConnectConfig(ctx, l.config)
			if err != nil {
				return nil, err
			}
			l.conn = conn
		}
		rows, _ := l.conn.Query(ctx, sql, args...)
		found, err := pgx.CollectRows(rows, scan)
		if err == nil || fresh || !l.conn.IsClosed() || ctx.Err() != nil {
			return found, err
		}
	}
}

func (l *link) disconnect() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.conn != nil {
		closeConn(l.conn.PgConn())
	}
}
