package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/worker/client"
)

const dueFeeds, dueRows = 200, 100

// schedules has many small feeds fall due in the same instant, each with a new file for a table of its own.
func (b *bench) schedules() {
	check(os.Mkdir(b.path("inbox"), 0o700))
	restart := func() { b.restartWorker("-o", "feeds.folders={inbox: "+b.path("inbox")+"}", "-o", "feeds.settle=0s") }
	b.value(repeated(dueFeeds, ";", "CREATE TABLE due_%d (id int PRIMARY KEY, name text, edition int)"))
	b.output(b.datacall("init"))
	restart()
	schedule := func(every string) {
		for n := range dueFeeds {
			definition := fmt.Sprintf("{name: due-%d, table: due_%[1]d, key: id, source: {folder: inbox, files: %[1]d.csv}, schedule: "+
				"{every: %s}}", n, every)
			must(b.api.ApplyFeed(b.ctx, client.Upload{Name: "feed.yaml", Body: strings.NewReader(definition)}))
		}
	}
	schedule("24h")
	copies := strings.Split(repeated(dueFeeds, "\n", copyFrom("due_%d", b.path("inbox/%[1]d.csv"))), "\n")
	ledger := must(pgx.Connect(b.ctx, os.Getenv("DATACALL_DATABASE_URL")))
	defer ledger.Close(b.ctx)

	edition, connections := 0, 0
	newFiles := func() {
		edition++
		for n := range dueFeeds {
			b.writeText(fmt.Sprintf("inbox/%d.csv", n),
				fmt.Sprintf("id,name,edition\n-1,new,%d\n%s", edition, repeated(dueRows-1, "\n", "%d,same,0")))
		}
	}
	awaitTurns := func() {
		b.await(func() error {
			var waiting bool
			check(ledger.QueryRow(b.ctx,
				`SELECT EXISTS (SELECT FROM datacall.jobs WHERE kind = 'feed_schedule' AND due_at < now() + interval '1 hour'),
				greatest($1, (SELECT count(*) - 1 FROM pg_stat_activity WHERE usename = current_user))`, connections).Scan(&waiting,
				&connections))
			if waiting {
				return errors.New("some feeds have not had their turn")
			}
			return nil
		})
	}
	// A worker that starts finds them at once, and a running one only at its next poll.
	stopped := func() {
		end(b.worker)
		newFiles()
		must(ledger.Exec(b.ctx, "UPDATE datacall.jobs SET due_at = now() WHERE kind = 'feed_schedule'"))
	}
	run := func() int64 {
		restart()
		awaitTurns()
		return b.workerPeak()
	}
	empty := func() { b.value("TRUNCATE " + repeated(dueFeeds, ", ", "due_%d")) }
	loaded := func() {
		agree("the rows", b.value("SELECT count(*), sum(edition) FROM ("+repeated(dueFeeds, " UNION ALL ", "TABLE due_%d")+") AS rows"),
			fmt.Sprint(dueFeeds*dueRows, "|", dueFeeds*edition))
	}
	b.compare(fmt.Sprintf("%d feeds of %d rows, all due at once", dueFeeds, dueRows),
		contender{name: `psql \copy of each file`, before: func() { empty(); newFiles() }, run: b.throughPsql(copies...), after: loaded},
		contender{name: "datacall, first runs", before: func() { empty(); stopped() }, run: run, after: loaded},
		contender{name: "datacall, reruns with one row changed", before: stopped, run: run, after: loaded})
	line("the worker's connections, at most", fmt.Sprint(connections), "", "")
	schedule("1s")
	b.smallCallsDuring("turns without end", func() {
		newFiles()
		time.Sleep(time.Second)
	})
	for n := range dueFeeds {
		must(b.api.RemoveFeed(b.ctx, fmt.Sprint("due-", n)))
	}
	b.value("DROP TABLE " + repeated(dueFeeds, ", ", "due_%d"))
}
