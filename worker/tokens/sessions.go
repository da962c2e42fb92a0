package tokens

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"
	"unicode"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/worker/model"
)

const (
	// SessionLife is how long a browser stays signed in.
	SessionLife = 12 * time.Hour
	// TicketLife is how long a sign-in link waits to be used.
	TicketLife = time.Hour
)

// Ticket returns a secret that [Store.SignIn] takes once in place of the caller's token.
func (s *Store) Ticket(ctx context.Context, by model.Caller) (*model.Ticket, error) {
	ticket := &model.Ticket{Secret: rand.Text()}
	err := s.ledger.Pool().QueryRow(ctx, `INSERT INTO sessions
		SELECT $1, hash, true, now() + $2::interval FROM tokens WHERE lower(name) = lower($3) AND role = $4 AND revoked_at IS NULL
		RETURNING expires_at`, hash(ticket.Secret), TicketLife, by.Name, by.Role).Scan(&ticket.ExpiresAt)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, model.Unauthenticated("the token has been revoked")
	}
	return ticket, err
}

// SignIn trades a token or a ticket for the secret of a new session. That
// secret opens the console alone, and cannot be traded again.
func (s *Store) SignIn(ctx context.Context, secret string) (session string, err error) {
	session = rand.Text()
	done, err := s.ledger.Pool().Exec(ctx, `WITH
			swept AS (DELETE FROM sessions WHERE expires_at <= now()),
			spent AS (DELETE FROM sessions WHERE hash = $1 AND is_ticket AND expires_at > now() RETURNING token)
		INSERT INTO sessions SELECT $2, hash, false, now() + $3::interval FROM tokens
		WHERE hash = coalesce((SELECT token FROM spent), $1) AND revoked_at IS NULL`, hash(secret), hash(session), SessionLife)
	if err == nil && done.RowsAffected() == 0 {
		return "", model.Unauthenticated("that token or link is unknown, used up or revoked")
	}
	return session, err
}

// Session returns the person, or the holder of the token, that a session stands for. It looks
// the token up each time, so revoking one ends its sessions on every worker.
func (s *Store) Session(ctx context.Context, session string) (caller model.Caller, err error) {
	err = s.ledger.Pool().QueryRow(ctx, `SELECT coalesce(name, person), coalesce(role, person_role)
		FROM sessions s LEFT JOIN tokens t ON t.hash = s.token
		WHERE s.hash = $1 AND NOT is_ticket AND expires_at > now() AND revoked_at IS NULL`, hash(session)).Scan(&caller.Name, &caller.Role)
	if errors.Is(err, pgx.ErrNoRows) {
		return caller, model.Unauthenticated("the session has ended")
	}
	return caller, err
}

// SignOut ends a session.
func (s *Store) SignOut(ctx context.Context, session string) error {
	_, err := s.ledger.Pool().Exec(ctx, `DELETE FROM sessions WHERE hash = $1`, hash(session))
	return err
}

// maxPersonName is in bytes, and fits any email address.
const maxPersonName = 254

// SignInPerson returns the secret of a new session for someone whom the identity provider has vouched for.
func (s *Store) SignInPerson(ctx context.Context, person model.Caller) (session string, err error) {
	isPlain := len(person.Name) <= maxPersonName && !strings.ContainsFunc(person.Name, func(r rune) bool { return !unicode.IsPrint(r) })
	// The trail's own actors that are not reserved words are in brackets.
	if !isPlain || isReserved(person.Name) || strings.HasPrefix(person.Name, "(") {
		return "", model.Unauthenticated("the audit trail cannot use the name that the identity provider has for you")
	}
	session = rand.Text()
	_, err = s.ledger.Pool().Exec(ctx, `WITH swept AS (DELETE FROM sessions WHERE expires_at <= now())
		INSERT INTO sessions (hash, is_ticket, expires_at, person, person_role) VALUES ($1, false, now() + $2::interval, $3, $4)`,
		hash(session), SessionLife, person.Name, person.Role)
	return session, err
}

// endSessionsOf signs out everywhere a person who came through the identity provider. It returns nil if they had no session.
func (s *Store) endSessionsOf(ctx context.Context, name string) (ended *model.Token, err error) {
	rows, _ := s.ledger.Pool().Query(ctx, `DELETE FROM sessions WHERE lower(person) = lower($1)
		RETURNING person, person_role, expires_at - $2::interval, 'the identity provider', now()`, name, SessionLife)
	sessions, err := pgx.CollectRows(rows, scan)
	if len(sessions) > 0 {
		ended = &sessions[0]
	}
	return ended, err
}
