package session

import "context"

type yieldKey struct{}

// Yielding returns a context whose transactions fail rather than wait for a lock. Work that nobody has asked for uses it.
// To wait for one table while it holds another could deadlock with a TRUNCATE of both, which Postgres might then cancel.
func Yielding(ctx context.Context) context.Context { return context.WithValue(ctx, yieldKey{}, true) }

// BeginSQL starts a transaction with one snapshot, which yields if ctx says so.
func BeginSQL(ctx context.Context) string {
	const begin = "BEGIN ISOLATION LEVEL REPEATABLE READ"
	if ctx.Value(yieldKey{}) == nil {
		return begin
	}
	return begin + "; SET LOCAL lock_timeout = '1ms'"
}
