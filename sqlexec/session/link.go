package session

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/sqltext"
)

// linkTimeout bounds a query on a link, and the efforts to end a backend.
const linkTimeout = 5 * time.Second

var linkSettings = map[string]string{
	"application_name": "datacall keeper",
	"search_path":      sqltext.CatalogOnly,
	"jit":              "off",
	// A heartbeat must not queue behind a table's lock.
	"lock_timeout": "200ms",
}

// Link is one connection for the sandbox's own queries, opened when it is needed.
// No pattern ever runs on it.
type Link struct {
	config *pgx.ConnConfig
	mutex  sync.Mutex
	conn   *pgx.Conn
}

func NewLink(purpose, url string) (*Link, error) {
	config, err := ParseURL(purpose, url, linkSettings)
	return &Link{config: config}, err
}

// Query runs SQL that is safe to repeat, again if the kept connection has gone stale.
func Query[T any](ctx context.Context, l *Link, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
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

func (l *Link) Disconnect() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.conn != nil {
		closeConn(l.conn.PgConn())
	}
}

func (l *Link) Address() string { return fmt.Sprintf("%s:%d", l.config.Host, l.config.Port) }
