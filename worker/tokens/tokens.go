// Package tokens says who is asking: it keeps the API's named tokens and the console's sessions, of
// which only hashes are stored, and signs people in through the company's identity provider.
package tokens

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

//go:embed migrations/*.sql
var migrations embed.FS

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}$`)

const columns = `name, role, created_at, created_by, revoked_at`

// Store is the tokens in a ledger.
type Store struct{ ledger *ledger.Ledger }

// Open brings the tokens' table up to date.
func Open(ctx context.Context, l *ledger.Ledger) (*Store, error) {
	return &Store{ledger: l}, l.Migrate(ctx, "tokens", migrations)
}

// A secret has 128 random bits, so a fast hash cannot be searched.
func hash(secret string) messages.Digest { return messages.DigestOf([]byte(secret)) }

func scan(row pgx.CollectableRow) (token model.Token, err error) {
	err = row.Scan(&token.Name, &token.Role, &token.CreatedAt, &token.CreatedBy, &token.RevokedAt)
	return token, err
}

// Authenticate returns the holder of secret.
func (s *Store) Authenticate(ctx context.Context, secret string) (caller model.Caller, err error) {
	err = s.ledger.Pool().QueryRow(ctx, `SELECT name, role FROM tokens WHERE hash = $1 AND revoked_at IS NULL`, hash(secret)).
		Scan(&caller.Name, &caller.Role)
	if errors.Is(err, pgx.ErrNoRows) {
		return caller, model.Unauthenticated(
			"the token is missing, unknown or revoked: set DATACALL_TOKEN to one from `datacall tokens create`")
	}
	return caller, err
}

// Create makes a token for holder. The secret in the answer is not kept.
func (s *Store) Create(ctx context.Context, by, holder model.Caller) (*model.Token, error) {
	if err := by.Need(model.Admin); err != nil {
		return nil, err
	}
	switch {
	case !namePattern.MatchString(holder.Name):
		return nil, model.Invalid("a token's name is 1 to 64 letters, digits and _ . @ -")
	case isReserved(holder.Name):
		return nil, model.Invalid("the audit trail uses the name %q itself: choose another", holder.Name)
	case !slices.Contains(model.Roles, holder.Role):
		return nil, model.Invalid("the role must be viewer, reviewer or admin")
	}
	secret := "dc_" + rand.Text()
	rows, _ := s.ledger.Pool().Query(ctx, `INSERT INTO tokens (hash, name, role, created_by) VALUES ($1, $2, $3, $4)
		ON CONFLICT DO NOTHING RETURNING `+columns, hash(secret), holder.Name, holder.Role, by.Name)
	token, err := pgx.CollectOneRow(rows, scan)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, model.Conflict("there is already a token named %q: revoke it first", holder.Name)
	}
	token.Secret = secret
	return &token, err
}

func isReserved(name string) bool {
	return slices.Contains([]string{model.ActorNode, model.ActorWorker, model.ActorPolicy}, strings.ToLower(name))
}

// List returns every token, oldest first.
func (s *Store) List(ctx context.Context, by model.Caller) (*model.TokenList, error) {
	if err := by.Need(model.Admin); err != nil {
		return nil, err
	}
	rows, _ := s.ledger.Pool().Query(ctx, `SELECT `+columns+` FROM tokens ORDER BY created_at`)
	tokens, err := pgx.CollectRows(rows, scan)
	return &model.TokenList{Tokens: tokens}, err
}

// Revoke ends the token of that name, and the sessions of a person of that name. Revoking a token again is harmless.
func (s *Store) Revoke(ctx context.Context, by model.Caller, name string) (*model.Token, error) {
	if err := by.Need(model.Admin); err != nil {
		return nil, err
	}
	signedOut, err := s.endSessionsOf(ctx, name)
	if err != nil {
		return nil, err
	}
	rows, _ := s.ledger.Pool().Query(ctx, `WITH revoked AS (
			UPDATE tokens SET revoked_at = coalesce(revoked_at, now()) WHERE lower(name) = lower($1) RETURNING *)
		SELECT `+columns+` FROM revoked ORDER BY created_at DESC`, name)
	token, err := pgx.CollectOneRow(rows, scan)
	if errors.Is(err, pgx.ErrNoRows) && signedOut != nil {
		return signedOut, nil
	}
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, model.NotFound("there is no token named %q", name)
	}
	return &token, err
}
