package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/datacall/datacall/deploy/patterns"
	"github.com/datacall/datacall/deploy/sample"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/script"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/client"
)

// explain loads its book from files, so that each record has a line to be found.
func (b *bench) explain() {
	b.value("TRUNCATE personal_auto_policy, personal_auto_claim")
	claims := must(os.Create(b.path("claims.csv")))
	book := sample.Book{Seed: b.seed, Transactions: b.rows}
	b.output(
		b.datacall("load", "personal_auto_policy", b.write("premiums.csv", func(w io.Writer) error { return book.WriteCSV(w, claims) })),
	)
	check(claims.Close())
	b.output(b.datacall("load", "personal_auto_claim", claims.Name()))
	b.value("VACUUM ANALYZE personal_auto_policy, personal_auto_claim")

	b.explainCell("a cell of the auto coverage report", must(script.Parse("auto-coverage.yaml", patterns.AutoCoverage)), reportArguments,
		client.ExplainQuery{Column: "earned_premium", At: []string{"reporting_code=1"}})
	b.explainCell("a plain sum of every premium", &messages.Pattern{
		Extract: "SELECT sum(premium_amount) AS premium FROM personal_auto_policy",
		Results: []messages.ResultSpec{{Explain: "SELECT tableoid, ctid, premium_amount AS premium FROM personal_auto_policy"}},
	}, nil, client.ExplainQuery{Column: "premium"})
	b.value("TRUNCATE personal_auto_policy, personal_auto_claim")
}

func (b *bench) explainCell(what string, pattern *messages.Pattern, arguments messages.Arguments, query client.ExplainQuery) {
	b.restartWorker()
	query.Format = tabular.CSV
	id := b.hold(pattern, arguments).ID
	records := must(b.api.Explain(b.ctx, id, query, io.Discard)).Records
	timings := b.time(
		contender{name: "one run, publish to manifest", run: func() int64 {
			b.answer(b.nextCall(), pattern, arguments)
			return 0
		}},
		contender{name: "psql, copying as many records", run: func() int64 {
			return b.run(
				b.psql(
					fmt.Sprintf("COPY (SELECT id, premium_amount FROM personal_auto_policy ORDER BY 2 DESC LIMIT %d) TO STDOUT", records),
				),
				io.Discard,
			)
		}},
		contender{name: "calls explain, as CSV", run: func() int64 {
			explanation := must(b.api.Explain(b.ctx, id, query, io.Discard))
			agree(explanation.Finding, explanation.Verdict, client.Agrees)
			agree("its load is known", explanation.Loads[0].Load > 0, true)

			return b.workerPeak()
		}})
	printTimings(fmt.Sprintf("Explaining %s: %d records of %d", what, records, b.rows), timings)
}

// diff compares two results in which a tenth of the rows differ, and whose rows are in no order of their keys.
func (b *bench) diff() {
	b.restartWorker()
	const rowsSQL = "SELECT md5(n::text) AS key, n %% 1000 AS claims, n * 1.25 + CASE n %% 10 WHEN 0 THEN %d ELSE 0 END AS paid " +
		"FROM generate_series(1, %d) n"
	var ids []string
	for by, table := range []string{"diff_before", "diff_after"} {
		sql := fmt.Sprintf(rowsSQL, by, b.rows)
		b.value("CREATE TABLE "+table+" AS "+sql, "ANALYZE "+table)
		ids = append(ids, b.hold(&messages.Pattern{Extract: sql, Results: []messages.ResultSpec{{Keys: []string{"key"}}}}, nil).ID)
	}
	var changed int
	b.compare(fmt.Sprintf("Comparing two results of %d rows", b.rows),
		contender{name: "psql, a full join of two tables", run: func() int64 {
			changed = strings.Count(b.output(b.psql(`COPY (SELECT key, b.paid, a.paid, a.paid - b.paid
				FROM diff_before b FULL JOIN diff_after a USING (key) WHERE (a.claims, a.paid) IS DISTINCT FROM (b.claims, b.paid)
				ORDER BY abs(a.paid - b.paid) DESC) TO STDOUT`)), "\n")
			return 0
		}},
		contender{name: "calls diff, as CSV", run: func() int64 {
			diff := must(
				b.api.Diff(b.ctx, ids[1], client.DiffQuery{Against: ids[0], Listing: client.Listing{Format: tabular.CSV}}, io.Discard),
			)
			agree("changed rows", diff.Sets[0].Changed, int64(changed))
			return b.workerPeak()
		}})
	b.value("DROP TABLE diff_before, diff_after")
}
