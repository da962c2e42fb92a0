package main

import (
	"bufio"
	"fmt"
	"hash/maphash"
	"os"
	"slices"
	"time"
)

// contender is one way to do a workload.
type contender struct {
	name string
	// before and after are not timed, and may be nil.
	before, after func()
	// run returns the peak memory of the process that did the work, or zero.
	run  func() int64
	peer bool
}

// compare takes turns among the contenders, so that a slow spell of the machine
// falls on all of them. Ratios are to the first.
func (b *bench) compare(title string, contenders ...contender) {
	contenders = slices.DeleteFunc(contenders, func(c contender) bool { return c.peer && !b.peers })
	times, peaks := make([][]time.Duration, len(contenders)), make([]int64, len(contenders))
	// Round zero warms up. A single run is for sizes at which that would take too long.
	for round := max(0, 2-b.runs); round <= b.runs; round++ {
		for i, c := range contenders {
			// The peers are slow, so they run once, when the others have warmed the caches.
			if c.peer && round != 1 {
				continue
			}
			if c.before != nil {
				c.before()
			}
			started := time.Now()
			peaks[i] = max(peaks[i], c.run())
			if round > 0 {
				times[i] = append(times[i], time.Since(started))
			}
			if c.after != nil {
				c.after()
			}
		}
	}
	fmt.Printf("\n%s\n", title)
	for i, c := range contenders {
		median := percentile(times[i], 50)
		line(c.name, short(median), fmt.Sprintf("%.2f ×", float64(median)/float64(percentile(times[0], 50))), megabytes(peaks[i]))
	}
}

func line(name, figure, ratio, note string) {
	fmt.Printf("  %-50s %10s %9s %9s\n", name, figure, ratio, note)
}

// percentile takes the lower value where two are equally near.
func percentile(times []time.Duration, percent int) time.Duration {
	return slices.Sorted(slices.Values(times))[(len(times)-1)*percent/100]
}

func short(d time.Duration) string {
	if d >= time.Second {
		return fmt.Sprintf("%.2f s", d.Seconds())
	}
	return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
}

func megabytes(bytes int64) string {
	if bytes == 0 {
		return ""
	}
	return fmt.Sprint(bytes/1e6, " MB")
}

var lineSeed = maphash.MakeSeed()

// digest ignores the order of a file's lines, which a query without ORDER BY does not fix.
func (b *bench) digest(name string) (sum uint64) {
	file := must(os.Open(b.path(name)))
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, 1<<20)
	for lines.Scan() {
		sum += maphash.Bytes(lineSeed, lines.Bytes())
	}
	check(lines.Err())
	return sum
}
