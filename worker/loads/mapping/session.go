package mapping

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/datacall/datacall/sqlexec/hds"
)

// ExpressionRole is where expressions are evaluated: on a role that can read
// neither the ledger nor the base schema.
type ExpressionRole struct {
	URL string
	// Claim keeps a backend of the role from being ended as abandoned, until it is released.
	Claim func(pid uint32) (release func())
}

// patience bounds a statement, and the time for which one is tried again.
const patience = time.Minute

// session is a connection that is opened again when it is lost. Offered patterns
// are rehearsed on the same role, and so can end it or cancel its statements.
type session struct {
	role    ExpressionRole
	config  *pgconn.Config
	conn    *pgconn.PgConn
	release func()
	// prepared is set once conn has the evaluator's statement.
	prepared bool
}

func newSession(role ExpressionRole, schemas hds.Schemas) (*session, error) {
	config, err := pgconn.ParseConfig(role.URL)
	if err != nil {
		return nil, errors.New("rehearsal_url is not a valid libpq URL") // The parser's message would quote it.
	}
	config.RuntimeParams = map[string]string{
		"application_name": "datacall expressions", "search_path": pgx.Identifier{schemas.Patterns}.Sanitize(),
		"default_transaction_read_only": "on", "statement_timeout": fmt.Sprint(patience.Milliseconds()), "jit": "off",
		"plan_cache_mode": "force_generic_plan",
		"timezone":        "UTC", "datestyle": "ISO, MDY", "client_encoding": "UTF8",
	}
	return &session{role: role, config: config}, nil
}

// use runs work, which must be safe to repeat, until nothing interrupts it.
func (s *session) use(ctx context.Context, work func() error) error {
	pause := backoff.NewExponentialBackOff(backoff.WithInitialInterval(10*time.Millisecond), backoff.WithMaxInterval(time.Second),
		backoff.WithMaxElapsedTime(patience))
	return backoff.Retry(func() error {
		err := s.connect(ctx)
		if err == nil {
			err = work()
		}
		if err != nil && !s.interrupted(err) {
			return backoff.Permanent(err)
		}
		return err
	}, backoff.WithContext(pause, ctx))
}

func (s *session) connect(ctx context.Context) (err error) {
	if s.conn != nil && !s.conn.IsClosed() {
		return nil
	}
	s.close()
	s.conn, err = pgconn.ConnectConfig(ctx, s.config)
	if err == nil {
		s.release = s.role.Claim(s.conn.PID())
	}
	return err
}

// interrupted reports a statement that was cancelled, or a session that was ended while the server stays up.
func (s *session) interrupted(err error) bool {
	const operatorIntervention = "57"
	if raised, ok := errors.AsType[*pgconn.PgError](err); ok {
		return strings.HasPrefix(raised.Code, operatorIntervention)
	} else if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		return false
	}
	return s.conn == nil || s.conn.IsClosed()
}

func (s *session) close() {
	if s.conn != nil {
		_ = s.conn.Close(context.Background())
		s.release()
	}
	s.conn, s.prepared = nil, false
}
