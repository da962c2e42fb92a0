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

// compare prints the contenders' times, and their ratios to the first.
func (b *bench) compare(title string, contenders ...contender) {
	printTimings(title, b.time(contenders...))
}

func printTimings(title string, timings []timing) {
	fmt.Printf("\n%s\n", title)
	for _, t := range timings {
		line(t.name, short(t.median), ratio(t.median, timings[0].median), megabytes(t.peak))
	}
}

// compareSizes prints the same contenders' times on a small input and a large one, and their growth.
func compareSizes(title string, small, large []timing) {
	fmt.Printf("\n%s\n", title)
	for i, t := range large {
		line(t.name, short(small[i].median), short(t.median), ratio(t.median, small[i].median))
	}
}

type timing struct {
	name   string
	median time.Duration
	peak   int64
}

// time takes turns among the contenders, so that a slow spell of the machine falls on all of them.
func (b *bench) time(contenders ...contender) (timings []timing) {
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
	for i, c := range contenders {
		timings = append(timings, timing{c.name, percentile(times[i], 50), peaks[i]})
	}
	return timings
}

func ratio(of, to time.Duration) string { return fmt.Sprintf("%.2f ×", float64(of)/float64(to)) }

func line(name, figure, ratio, note string) {
	fmt.Printf("  %-56s %10s %9s %9s\n", name, figure, ratio, note)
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
