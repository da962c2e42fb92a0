package session

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/fault"
)

const (
	readBufferBytes = 128 << 10
	// maxMessageBytes is the most that is kept of one message. No longer row fits a page.
	maxMessageBytes = 1 << 20
)

// Conn is a connection that patterns run on. It reads the protocol itself,
// because pgx either holds a whole message, which can be 1 GiB, or gives up the
// connection, and the run has to go on past an oversized row or notice.
type Conn struct {
	backend
	conn    *pgconn.PgConn
	in      *bufio.Reader
	out     []byte
	pending []reply
	row     pgproto3.DataRow

	// parsed is the unnamed statement's text, if the last request only described it.
	parsed string
	// InTransaction is as of the last reply. It is false in a failed transaction.
	InTransaction bool
	// Changed is a pinned setting that the server reported with another value.
	Changed string
	// Broken means that replies were left unread, so the backend may still be working.
	Broken bool
	uses   int
}

// backend identifies a server process. A pid alone can be reused.
type backend struct {
	pid uint32
	// started is a timestamptz as text.
	started string
}

// reply takes the answer to one request. Any of its functions may be nil, and
// an error from the first three abandons the session.
type reply struct {
	columns      func([]pgproto3.FieldDescription) error
	row          func(values [][]byte) error
	oversizedRow func() error
	done         func(pgconn.CommandTag)
}

// LostError reports a connection that ended with no word from the server.
type LostError struct{ Cause error }

func (e LostError) Error() string { return e.Cause.Error() }

func (e LostError) Unwrap() error { return e.Cause }

func openSession(ctx context.Context, config *pgconn.Config) (*Conn, error) {
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	s := &Conn{conn: conn, backend: backend{pid: conn.PID()}, in: bufio.NewReaderSize(conn.Conn(), readBufferBytes)}
	if err := s.identify(ctx); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *Conn) identify(ctx context.Context) error {
	results, err := s.conn.Exec(ctx, fmt.Sprintf(
		"SELECT backend_start FROM pg_catalog.pg_stat_get_activity(%d) WHERE pid = pg_catalog.pg_backend_pid()", int32(s.pid))).ReadAll()
	if err != nil {
		return err
	}
	if len(results[0].Rows) != 1 {
		return errors.New("patterns need a direct connection to Postgres, and this one goes through a pooler")
	}
	s.started = string(results[0].Rows[0][0])
	return s.conn.SyncConn(ctx)
}

func (s *Conn) close() { closeConn(s.conn) }

func closeConn(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = conn.Close(ctx)
}

// interrupt makes a blocked sync return. Any goroutine may call it.
func (s *Conn) interrupt() { _ = s.conn.Conn().Close() }

// send queues one request, which must end in a Sync or be a Query.
func (s *Conn) send(to reply, request ...pgproto3.FrontendMessage) {
	for _, message := range request {
		// Encoding fails only past 1 GiB, far beyond the limit on a pattern.
		s.out, _ = message.Encode(s.out)
	}
	s.pending, s.parsed = append(s.pending, to), ""
}

// SendOwn queues SQL of ours, which may be several statements.
func (s *Conn) SendOwn(sql string, row func(values [][]byte) error) {
	s.send(reply{row: row, oversizedRow: func() error { return messages.ErrRowTooLarge }}, &pgproto3.Query{String: sql})
}

func (s *Conn) Exec(sql string) error {
	s.SendOwn(sql, nil)
	return s.Sync()
}

// QueryJSON runs SQL of ours whose rows are each one JSON value.
func QueryJSON[T any](s *Conn, sql string) ([]T, error) {
	var rows []T
	s.SendOwn(sql, func(values [][]byte) error {
		rows = append(rows, *new(T))
		return json.Unmarshal(values[0], &rows[len(rows)-1])
	})
	err := s.Sync()
	return rows, err
}

// Sync sends the queued requests, reads their replies and returns the first error.
func (s *Conn) Sync() error {
	pending := s.pending
	s.pending = s.pending[:0]
	if s.Broken {
		return LostError{net.ErrClosed}
	}
	// After a failed write the read fails too, but first finds the server's reason if it gave one.
	_, _ = s.conn.Conn().Write(s.out)
	s.out = s.out[:0]
	if cap(s.out) > readBufferBytes {
		s.out = nil
	}
	var first error
	for _, to := range pending {
		raised, err := s.read(to)
		if err != nil {
			s.Broken = true
			return err
		}
		if first == nil && raised != nil {
			first = raised
		}
	}
	return first
}

// read returns an SQL error as raised. After any other, the session is out of step.
func (s *Conn) read(to reply) (raised *pgconn.PgError, err error) {
	for {
		kind, body, whole, err := s.next()
		if err != nil {
			return nil, LostError{err}
		}
		switch kind {
		case 'D':
			err = s.takeRow(to, body, whole)
		case 'T':
			var description pgproto3.RowDescription
			if err = description.Decode(body); err == nil && to.columns != nil {
				err = to.columns(description.Fields)
			}
		case 'C':
			if to.done != nil {
				to.done(pgconn.NewCommandTag(string(body[:len(body)-1])))
			}
		case 'S':
			var status pgproto3.ParameterStatus
			if whole && status.Decode(body) == nil && unpinned(status.Name, status.Value) {
				s.Changed = status.Name
			}
		case 'E':
			raised, err = decodeError(body, whole)
		case 'Z':
			s.InTransaction = body[0] == 'T'
			return raised, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

func (s *Conn) takeRow(to reply, body []byte, whole bool) error {
	switch {
	case to.row == nil:
		return nil
	case !whole:
		return to.oversizedRow()
	}
	if err := s.row.Decode(body); err != nil {
		return err
	}
	return to.row(s.row.Values)
}

func decodeError(body []byte, whole bool) (*pgconn.PgError, error) {
	if !whole {
		// End the field that was cut, and the list. The severity and code come first.
		copy(body[len(body)-3:], ".\x00\x00")
	}
	var response pgproto3.ErrorResponse
	if err := response.Decode(body); err != nil {
		return nil, err
	}
	raised := pgconn.ErrorResponseToPgError(&response)
	if fault.IsFatal(raised) {
		return nil, raised
	}
	return raised, nil
}

// next returns a message, or the start of one that is too long. The body is
// valid until the next call.
func (s *Conn) next() (kind byte, body []byte, whole bool, err error) {
	const headerBytes = 5
	header, err := s.in.Peek(headerBytes)
	if err != nil {
		return 0, nil, false, err
	}
	kind = header[0]
	size := 1 + int(binary.BigEndian.Uint32(header[1:]))
	if size < headerBytes {
		return 0, nil, false, fmt.Errorf("a message of %d bytes", size)
	}
	var message []byte
	if size <= readBufferBytes {
		message, err = s.in.Peek(size)
		if err == nil {
			_, err = s.in.Discard(size)
		}
	} else {
		message = make([]byte, min(size, maxMessageBytes))
		if _, err = io.ReadFull(s.in, message); err == nil {
			_, err = s.in.Discard(size - len(message))
		}
	}
	if err != nil {
		return 0, nil, false, err
	}
	return kind, message[headerBytes:], size <= maxMessageBytes, nil
}

// ExecBinary runs one statement of ours, whose parameters are in Postgres's binary form.
func (s *Conn) ExecBinary(sql string, parameters ...[]byte) error {
	bind := &pgproto3.Bind{Parameters: parameters, ParameterFormatCodes: []int16{pgproto3.BinaryFormat}}
	s.send(reply{}, &pgproto3.Parse{Query: sql}, bind, &pgproto3.Execute{}, &pgproto3.Sync{})
	return s.Sync()
}
