package calls

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec"
	"github.com/datacall/datacall/sqlexec/disclosure"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/session"
	"github.com/datacall/datacall/worker/calls/compare"
	"github.com/datacall/datacall/worker/calls/policy"
	"github.com/datacall/datacall/worker/calls/results"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// subjectSecret is what puts subjects in buckets. It never changes, so that any two results' fingerprints can be compared.
func subjectSecret(ctx context.Context, l *ledger.Ledger) (int64, error) {
	secret, err := l.SetFactOnce(ctx, "subject_secret", rand.Text())
	return int64(xxh3.HashString(secret)), err
}

// guard is the check of one run for what its result discloses.
type guard struct {
	minimum results.MinCell
	// measures is false where a rule sends any pattern's result.
	measures bool
	// result is nil if there is nothing to check at all, so that no row need be kept.
	result *disclosure.Result

	prints          disclosure.Prints
	comparedThrough int64
	// lacking has an entry for each set, if any figure was blanked.
	lacking []messages.Suppression
	// unblanked is then the digest of the figures as they were.
	unblanked messages.Digest
}

// newGuard returns the sink that the run is to write to, and adds to its options.
func (s *Service) newGuard(
	key string, rules policy.Policy, body *messages.Call, pager session.Sink, options *sqlexec.RunOptions,
) (*guard, session.Sink) {
	isFiling := strings.HasPrefix(key, filingPrefix)
	g := &guard{minimum: rules.MinCell, measures: isFiling || !rules.OpensForAnyPattern(messages.ActionSend)}
	// A file of records, such as a statistical plan's, would lose every amount. A person files it in any case.
	if isFiling && g.minimum.Action == results.CellSuppress && rules.AdmitsRecords(body) {
		g.minimum.Action = results.CellHold
	}
	if !g.measures && !g.minimum.IsSet() {
		return g, pager
	}
	g.result = disclosure.NewResult(g.minimum.Rule(), body.Pattern.Results, pager)
	if g.measures {
		options.Measure, options.Secret = g.result, s.subjectSecret
	}
	return g, g.result
}

// finish compares the whole result with those that were sent, and blanks what falls short if the policy says so.
func (g *guard) finish(ctx context.Context, tx *ledger.Tx, tables []string) error {
	if g.result == nil {
		return nil
	}
	g.prints = g.result.Prints()
	if g.prints != nil {
		compared := disclosure.NewComparison(g.prints, g.minimum.Rule())
		queueComparison(tx, compared, tables, &g.comparedThrough)
		if err := tx.Flush(ctx); err != nil {
			return err
		}
		g.result.Flag(compared)
	}
	if g.minimum.Action != results.CellSuppress {
		return nil
	}
	return g.suppress()
}

func (g *guard) suppress() (err error) {
	if g.result.IsTooLarge() && g.result.SmallCounts > 0 {
		return ledger.Permanent(&runError{errors.New("the result has small cells, and is too large for them to be suppressed")})
	}
	g.lacking, err = g.result.Suppress()
	if err != nil || g.lacking == nil {
		return err
	}
	g.prints = g.result.Prints()
	figures := new(compare.Digester)
	err = g.result.WriteUnblanked(figures)
	g.unblanked = figures.Digest()
	return err
}

// addTo puts the findings in the report. The manifest gets only what was blanked or declared, and nothing from a probe.
func (g *guard) addTo(made *extraction) {
	report := &made.report
	manifest := &made.manifest
	rule := g.minimum.Rule()
	if g.result == nil {
		const why = "a rule sends the results of any pattern"
		report.Disclosure = &findings.Disclosure{Verdict: findings.Unchecked, Subjects: rule.Subjects, Dominance: rule.Dominance, Why: why}
		return
	}
	report.Disclosure, report.Unblanked = g.result.Report(), g.unblanked

	blanked := messages.SmallCells{Minimum: rule.Subjects, Suppressed: true}
	for i, lacks := range g.lacking {
		manifest.Sets[i].Suppression = lacks
		manifest.Suppressed += lacks.Figures
		blanked.Rows += lacks.Rows
	}
	report.Suppressed = manifest.Suppressed
	hold := func(format string, args ...any) { report.Holds = append(report.Holds, fmt.Sprintf(format, args...)) }
	switch {
	case blanked.Rows > 0:
		manifest.SmallCells = &blanked
		hold("figures were blanked for the minimum cell size of %d (%d)", rule.Subjects, manifest.Suppressed)
	case g.minimum.IsSet() && g.result.SmallCounts > 0:
		manifest.SmallCells = &messages.SmallCells{Minimum: rule.Subjects, Rows: g.result.SmallCounts}
		hold("it has rows under the minimum cell size of %d (%d)", rule.Subjects, g.result.SmallCounts)
	}
	if !g.measures && len(g.result.Uncounted) > 0 {
		hold("the minimum cell size could not be checked: result set %d has no count column", g.result.Uncounted[0])
	}
}

// queueComparison compares with each sent result that read any of the tables, and sets through to the last of all that were sent.
func queueComparison(tx *ledger.Tx, compared *disclosure.Comparison, tables []string, through *int64) {
	tx.Queue(`SELECT last FROM call_prints_sent`).QueryRow(func(row pgx.Row) error { return row.Scan(through) })
	tx.Queue(`SELECT format('%s, version %s, run %s', call_id, version, run), prints FROM call_prints
		WHERE sent_order IS NOT NULL AND tables && $1 ORDER BY sent_order DESC`, tables).Query(func(rows pgx.Rows) error {
		var name string
		var earlier []byte
		_, err := pgx.ForEachRow(rows, []any{&name, &earlier}, func() error {
			compared.Add(earlier, name)
			return nil
		})
		return err
	})
}

func (c *call) keepPrints(v *version, made *extraction) {
	if made.guard.prints != nil {
		c.tx.Queue(`INSERT INTO call_prints VALUES ($1, $2, $3, $4, $5, $6)
			ON CONFLICT (call_id, version, run) DO UPDATE SET (tables, prints, compared_through, sent_order) = ($4, $5, $6, NULL)`,
			c.id, v.Version, v.Run, made.report.Tables, []byte(made.guard.prints), made.guard.comparedThrough)
	}
}

// noteForDisclosure follows a transition of the current run, from the state from.
func (c *call) noteForDisclosure(v *version, from messages.State, s step) {
	byPolicy := s.actor == model.ActorPolicy
	if from != messages.StateHeld || byPolicy && c.policyFor(v).OpensForAnyPattern(s.action) {
		return
	}
	if s.action != messages.ActionSend {
		c.tx.Queue(`DELETE FROM call_prints WHERE (call_id, version) = ($1, $2) AND sent_order IS NULL`, c.id, v.Version)
	} else {
		c.tx.Queue(`WITH sent AS (
				UPDATE call_prints_sent SET last = last + 1
				WHERE EXISTS (SELECT FROM call_prints WHERE (call_id, version, run) = ($1, $2, $3)) RETURNING last)
			UPDATE call_prints SET sent_order = last FROM sent WHERE (call_id, version, run) = ($1, $2, $3)`, c.id, v.Version, v.Run)
	}
	if byPolicy || s.actor == model.ActorNode || s.actor == model.ActorWorker {
		return
	}
	// A hold whose result the node has cancelled or replaced ends with a person's next decision on that pattern.
	c.tx.Queue(`DELETE FROM call_disclosure_holds h WHERE pattern_digest = $3 AND ((call_id, version) = ($1, $2)
		OR NOT EXISTS (SELECT FROM call_versions v WHERE (v.call_id, v.version, state) = (h.call_id, h.version, 'held')))`,
		c.id, v.Version, c.trustKey(v))
	if s.action == messages.ActionSend {
		c.tx.Queue(`UPDATE approved_patterns SET sent = true WHERE digest = $1`, c.trustKey(v))
	}
}

// holdForDisclosure stops policy for v's pattern. Whether a result is held tells the node a little, and it must not be able to ask again.
func (c *call) holdForDisclosure(v *version) {
	c.tx.Queue(`INSERT INTO call_disclosure_holds VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, c.id, v.Version, c.trustKey(v))
	const note = "policy opens no gate for this pattern until a person has decided this result"
	c.record(v, step{action: model.EntryDisclosureHold, actor: model.ActorPolicy, run: v.Run, note: note}, nil)
}

// flagIfNearLater compares a held result with those that were sent after it was measured, and reports whether it
// then falls short. No other result with prints can be sent until this transaction ends.
func (c *call) flagIfNearLater(ctx context.Context, v *version, o *outcome) (bool, error) {
	var prints []byte
	c.tx.Queue(`SELECT CASE WHEN last > compared_through THEN prints END FROM call_prints, call_prints_sent
		WHERE (call_id, version, run) = ($1, $2, $3) FOR UPDATE OF call_prints_sent`, c.id, v.Version, o.run).
		QueryRow(func(row pgx.Row) error {
			if err := row.Scan(&prints); !errors.Is(err, pgx.ErrNoRows) {
				return err
			}
			return nil
		})
	if err := c.tx.Flush(ctx); err != nil || prints == nil {
		return false, err
	}
	compared := disclosure.NewComparison(prints, c.service.config.Policy.MinCell.Rule())
	queueComparison(c.tx, compared, o.tables, new(int64))
	report, err := c.loadReport(ctx, v, o)
	if err != nil {
		return false, err
	}
	near := compared.Near()
	// A result that was not cleared in the first place is sent only by a row_level rule.
	if len(near) == 0 || report.Disclosure.Verdict != findings.Cleared {
		return false, nil
	}
	report.Disclosure.Verdict, report.Disclosure.Short = findings.Flagged, len(near)
	report.Disclosure.Why = fmt.Sprintf(
		"they differ by a few from figures sent since, in %s",
		slices.Min(slices.Collect(maps.Values(near))),
	)
	return true, c.saveReport(v, o, report)
}
