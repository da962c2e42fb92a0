//go:build unix

package faults

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/datacall/datacall/messages"
)

var (
	stormCalls  = flag.Int("calls", 72, "calls in TestStorm")
	stormFaults = flag.Int("faults", len(faults), "faults in TestStorm; each kind comes once before any comes again")
	stormSeed   = flag.Uint64("seed", 1, "the seed of TestStorm's calls and faults")
)

// TestStorm has three workers, and publishes calls while each fault is under way. A reviewer withholds a result before each.
func TestStorm(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.serveRoster()
	for range 3 {
		s.startWorker("DATACALL_LEDGER_CONNECTIONS=6")
	}
	names, done := slices.Sorted(maps.Keys(faults)), map[string]int{}
	for round := range *stormFaults {
		if round%len(names) == 0 {
			s.random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		}
		name := names[round%len(names)]
		t.Log(time.Now().Format(time.TimeOnly), name)
		s.withhold(s.sendOne())
		batch := s.drawBatch(round)
		published := s.publishMeanwhile(batch)
		time.Sleep(time.Duration(s.random.IntN(3*len(batch)+1)) * time.Millisecond)
		faults[name](s)
		done[name]++
		must(t, <-published)
		s.awaitWorkers()
		s.checkNoWithheldRowReturned()
	}
	s.finishCalls()
	s.verifyAgreement()
	recovered := get(s.count(`SELECT count(DISTINCT subject) FROM datacall.audit WHERE action = 'recover'`))(t)
	t.Logf("%d calls (%d withheld, %d recovered) through %d faults: %v", len(s.calls), len(s.withheld), recovered, *stormFaults, done)
}

// drawBatch returns a round's share of the calls. The first is slow, so that the fault finds a run under way.
func (s *stage) drawBatch(round int) (batch []call) {
	calls, rounds := *stormCalls, *stormFaults
	for n := round * calls / rounds; n < (round+1)*calls/rounds; n++ {
		draw := s.random.IntN(200)
		switch {
		case len(batch) == 0:
			batch = append(batch, slow(n, 200*time.Millisecond))
		case draw == 0:
			batch = append(batch, large(n))
		case draw < 30:
			batch = append(batch, scratch(n))
		default:
			batch = append(batch, small(n))
		}
	}
	return batch
}

func (s *stage) publishMeanwhile(batch []call) <-chan error {
	s.calls = append(s.calls, batch...)
	published := make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < len(batch) && err == nil; i++ {
			err = s.offer(batch[i])
			time.Sleep(3 * time.Millisecond)
		}
		published <- err
	}()
	return published
}

func TestOutagesUseNoAttemptAndDelayNoRun(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.startWorker("DATACALL_CALLS_ATTEMPTS=1")
	s.publish(slow(1, 3*time.Second))
	for _, outage := range []string{"Postgres restarted", "Postgres crashed"} {
		s.await(sleeping, 1)
		faults[outage](s)
	}
	s.await(sleeping, 1)
	must(t, s.broker.Stop())
	s.await(fmt.Sprintf(`SELECT count(*) FROM datacall.call_versions WHERE state = '%s'`, messages.StateSent), 1)
	s.startBroker()
	s.verify()
}
