package feeds

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/worker/model"
)

// stored is a version of a feed.
type stored struct {
	*Definition
	version        int
	text, resolved string
	// nextRun is the turn that its schedule has planned, if it has one.
	nextRun *time.Time
}

type querier interface {
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// read returns a version of a feed; zero is the latest.
func read(ctx context.Context, db querier, name string, version int) (*stored, error) {
	f := new(stored)
	err := db.QueryRow(ctx, `SELECT v.version, definition, resolved, next_run FROM feeds JOIN feed_versions AS v USING (name)
		WHERE name = $1 AND NOT removed AND v.version = coalesce(nullif($2, 0), feeds.version)`, name, version).
		Scan(&f.version, &f.text, &f.resolved, &f.nextRun)
	if errors.Is(err, pgx.ErrNoRows) && version > 0 {
		return nil, model.NotFound("there is no version %d of a feed %q", version, name)
	} else if errors.Is(err, pgx.ErrNoRows) {
		return nil, model.NotFound("there is no feed %q", name)
	} else if err != nil {
		return nil, err
	}
	f.Definition, err = parseStored(f.resolved)
	return f, err
}

func isMissing(err error) bool {
	refusal, ok := errors.AsType[*model.Error](err)
	return ok && refusal.Code == model.NotFound("").Code
}
