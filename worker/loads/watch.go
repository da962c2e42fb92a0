package loads

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/worker/model"
)

// watchedRejects bounds the rejects, newest first, that one run can close singly.
const watchedRejects = 200_000

// watch notes the earlier rejects whose records a run reads again.
type watch struct {
	// missing has them by key, or for a rejects file by line and reason.
	missing map[string][]watched
	// feed is that of the run, and otherFeed one whose rejects are in the file.
	feed, otherFeed string
	// unasked counts the lines of a rejects file that answer no reject, and replaced those whose run has since been replaced in part.
	unasked, replaced int64
}

// watched is a reject whose record is missing from its table.
type watched struct {
	id   rejectID
	feed string
	// since is the transaction that rejected it, or [bulk.SinceUnknown].
	since    int64
	replaced bool
	// record is its line of a rejects file, where other rejects have the same line number and reason.
	record []byte
}

// watchRejects has the program report the records that it reads.
func (e *execution) watchRejects(ctx context.Context) error {
	byLine, target := e.run.Corrections, e.outcome.Plan.Targets[0]
	if e.outcome.Whole || !byLine && len(target.Key) == 0 {
		return nil
	}
	// A record that was rejected again is older than its reject, by no known time. The run's own feed comes first.
	rows, _ := e.conn.Query(ctx, `WITH runs AS MATERIALIZED (
			SELECT id, feed, (SELECT min(xid::text::bigint) FROM load_versions WHERE run = id) AS since,
				EXISTS (SELECT FROM load_revisions JOIN load_versions USING (table_name, version) JOIN load_runs AS later ON later.id = run
					WHERE revised = r.id AND kind = 'replaced' AND later.state = 'applied') AS replaced
			FROM load_runs AS r WHERE open_rejects + dismissed_rejects > 0 AND (feed = $1 OR $3)
				AND ($2 = ANY (tables) OR relations && load_relations(ARRAY[$2])))
		SELECT run, number, mark, feed, coalesce(CASE corrects WHEN '' THEN since END, $5), replaced,
			CASE WHEN $3 AND count(*) OVER (PARTITION BY mark) > 1 THEN record END
		FROM runs JOIN load_rejects ON run = id,
			unnest(CASE WHEN $3 THEN ARRAY[line || ' ' || reason, nullif(corrects, line || ' ' || reason)] ELSE ARRAY[key] END) AS mark
		WHERE mark <> '' AND `+isMissing+` ORDER BY feed <> $1, run DESC, number LIMIT $4`,
		e.run.Feed, target.Table.Name, byLine, watchedRejects, bulk.SinceUnknown)
	e.watch = watch{missing: map[string][]watched{}, feed: e.run.Feed}
	var found watched
	var mark string
	fields := []any{&found.id[0], &found.id[1], &mark, &found.feed, &found.since, &found.replaced, &found.record}
	_, err := pgx.ForEachRow(rows, fields, func() error {
		e.watch.missing[mark] = append(e.watch.missing[mark], found)
		return nil
	})
	program := e.program.Load()
	if byLine {
		program.OnCorrection = e.sawCorrection
	} else if len(e.watch.missing) > 0 {
		program.OnKey = e.sawKey
	}
	return err
}

func (e *execution) sawKey(key []byte) {
	for _, reject := range e.watch.missing[string(key)] {
		e.outcome.Closes = append(e.outcome.Closes, reject.id)
	}
	delete(e.watch.missing, string(key))
}

// sawCorrection returns what [bulk.Input.Corrects] is to be told.
func (e *execution) sawCorrection(mark string, fields []byte) (since int64) {
	w := &e.watch
	candidates := w.missing[mark]
	if len(candidates) == 0 {
		w.unasked++
		return bulk.SinceClosed
	}
	best := mostAlike(candidates, fields)
	reject := candidates[best]
	w.missing[mark] = slices.Delete(candidates, best, best+1)
	if reject.feed != w.feed && reject.feed != "" {
		w.otherFeed = reject.feed
	}
	if reject.replaced {
		w.replaced++
	}
	e.outcome.Closes = append(e.outcome.Closes, reject.id)
	return reject.since
}

// mostAlike tells apart rejects of several runs that have one line number and reason, as the files of two months
// easily do. A correction keeps most of its record's text. Of equals it takes the first.
func mostAlike(candidates []watched, fields []byte) (best int) {
	if len(candidates) == 1 {
		return 0
	}
	const pieceBytes = 3
	mostPieces := 0
	for i, candidate := range candidates {
		pieces := 0
		for from := 0; from+pieceBytes <= len(fields); from++ {
			if bytes.Contains(candidate.record, fields[from:from+pieceBytes]) {
				pieces++
			}
		}
		if pieces > mostPieces {
			best, mostPieces = i, pieces
		}
	}
	return best
}

// refusal keeps a feed's records from going in past its mapping, as rows that it could never change again.
func (w *watch) refusal() error {
	if w.otherFeed == "" {
		return nil
	}
	return model.Invalid("these are rejects of the feed %s: load them with `datacall feeds run %[1]s --file FILE`", w.otherFeed)
}

// judgeCorrections holds a rejects file that could add a record twice, or put an older version in place of a newer one.
func (e *execution) judgeCorrections(result *bulk.Result) {
	if result.Keyless && e.watch.unasked > 0 {
		e.hold("%d records of this rejects file are not open rejects, and may have been loaded already", e.watch.unasked)
	}
	if e.watch.replaced > 0 {
		e.hold("%d records of this rejects file are from a run that has been replaced in part, and may have come with the replacement",
			e.watch.replaced)
	}
	if result.Overtaken > 0 {
		e.hold("%d records of this rejects file would change rows that may be newer than they are: "+
			"take those lines out, or accept to overwrite the rows (the first are %s)", result.Overtaken, fmt.Sprint(result.OvertakenLines))
	}
}
