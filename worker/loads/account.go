package loads

import (
	"bytes"
	"cmp"
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// accountValueColumn has a reject's value in the rejects file of an [Account].
const accountValueColumn = "_value"

// Account is what became of the records of a [Change] that is made whole each time.
type Account struct {
	Applied, Filtered int64
	// Rejects need their line, key, field and reason.
	Rejects []model.Reject
	// Supersedes is the run that this one takes the place of, or zero.
	Supersedes int64
}

// RecordAccount is [Record] for a change that leaves records out. Results that read its
// tables count those rejects until a later run supersedes it.
func RecordAccount(ctx context.Context, tx *ledger.Tx, change Change, account Account) (*model.LoadRun, error) {
	run, err := Record(ctx, tx, change)
	if err != nil {
		return nil, err
	}
	run.Applied = account.Applied
	run.Filtered = account.Filtered
	run.Rejected = int64(len(account.Rejects))
	run.Read = run.Applied + run.Filtered + run.Rejected

	var line bytes.Buffer
	lines := tabular.NewRejectsWriter(&line, []string{"key", accountValueColumn})
	_ = lines.Close() // It only flushes, and a buffer takes everything.
	tx.Queue(`UPDATE load_runs SET report = $2, rejects_header = $3 WHERE id = $1`, run.ID, run, bytes.Clone(line.Bytes()))
	tx.Queue(`WITH closed AS (UPDATE load_rejects SET settled_by = $1 WHERE run = $2 AND `+isMissing+` RETURNING 1)
		UPDATE load_versions SET settled = (SELECT count(*) FROM closed) WHERE run = $1`, run.ID, account.Supersedes)
	conn, err := tx.Conn(ctx)
	if err != nil {
		return nil, err
	}
	_, err = conn.CopyFrom(ctx, pgx.Identifier{"load_rejects"}, []string{"run", "number", "line", "key", "field", "reason", "record"},
		pgx.CopyFromSlice(len(account.Rejects), func(i int) ([]any, error) {
			reject := account.Rejects[i]
			key := storable(reject.Key)
			field := storable(reject.Field)
			reason := storable(reject.Reason)
			line.Reset()
			fields := []pgvalue.Field{{Text: []byte(key)}, {Text: []byte(brief(reject.Value))}}
			err := lines.Write(&tabular.Record{Line: int(reject.Line), Fields: fields}, field, reason)
			err = cmp.Or(err, lines.Close())
			return []any{run.ID, i + 1, reject.Line, key, field, reason, bytes.Clone(line.Bytes())}, err
		}))
	recount(tx, []int64{run.ID, account.Supersedes})
	return run, err
}
