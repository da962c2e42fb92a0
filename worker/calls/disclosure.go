package calls

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec"
	"github.com/datacall/datacall/sqlexec/disclosure"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/session"
	"github.com/datacall/datacall/worker/calls/compare"
	"github.com/datacall/datacall/worker/calls/results"
	"github.com/datacall/datacall/worker/ledger"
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
	key string, policy Policy, pattern *messages.Pattern, pager session.Sink, options *sqlexec.RunOptions,
) (*guard, session.Sink) {
	g := &guard{minimum: policy.MinCell, measures: strings.HasPrefix(key, filingPrefix) || !policy.opensForAnyPattern(messages.ActionSend)}
	if !g.measures && !g.minimum.IsSet() {
		return g, pager
	}
	g.result = disclosure.NewResult(g.minimum.Rule(), pattern.Results, pager)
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
