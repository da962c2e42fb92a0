//go:build unix

package faults

import (
	"context"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/datacall/datacall/deploy/local"
	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/messages"
)

var (
	stormCalls  = flag.Int("calls", 130, "calls in TestStorm")
	stormFaults = flag.Int("faults", 13, "faults in TestStorm; each kind comes once before any comes again")
	stormSeed   = flag.Uint64("seed", 1, "the seed of TestStorm's calls and faults")
)

// stage is a rig whose servers are its own to break, and which workers reach through proxies.
type stage struct {
	*rig
	postgres *local.Postgres
	broker   *local.NATS
	options  local.NATSOptions
	proxies  []*toxiproxy.Proxy
	random   *rand.Rand
}

func newStage(t *testing.T) *stage {
	s := &stage{postgres: localtest.NewPostgres(t), options: local.NATSOptions{Dir: t.TempDir()}, random: rand.New(rand.NewPCG(*stormSeed, 0))}
	s.broker = get(local.StartNATS(s.options))(t)
	t.Cleanup(func() { must(t, s.broker.Stop()) })
	s.options.Port = s.broker.Port()
	s.rig = newRig(t, get(s.postgres.CreateHDS(t.Context(), "hds"))(t), s.broker.URL(), 1)
	for _, target := range []*string{&s.workerURL, &s.patternURL, &s.natsURL} {
		address := get(url.Parse(*target))(t)
		proxy := toxiproxy.NewProxy(toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.New(io.Discard).Level(zerolog.Disabled)), "", "127.0.0.1:0", address.Host)
		must(t, proxy.Start())
		t.Cleanup(proxy.Stop)
		address.Host = proxy.Listen
		*target = address.String()
		s.proxies = append(s.proxies, proxy)
	}
	return s
}

func (s *stage) anyWorker() *process { return s.workers[s.random.IntN(len(s.workers))] }

func (s *stage) anyProxy() *toxiproxy.Proxy { return s.proxies[s.random.IntN(len(s.proxies))] }

func (s *stage) pause() { time.Sleep(time.Duration(50+s.random.IntN(400)) * time.Millisecond) }

func (s *stage) startBroker() {
	eventually(s.t, func() error {
		broker, err := local.StartNATS(s.options)
		if err == nil {
			s.broker = broker
		}
		return err
	})
}

// administer retries, since the test's own connection may be recovering from the last fault.
func (s *stage) administer(change func(context.Context) error) {
	s.t.Helper()
	eventually(s.t, func() error {
		ctx, cancel := context.WithTimeout(s.t.Context(), 3*time.Second)
		defer cancel()
		return change(ctx)
	})
}

func (s *stage) limitOutStream(maxBytes func(*jetstream.StreamInfo) int64) {
	s.administer(func(ctx context.Context) error {
		stream, err := s.js.Stream(ctx, subjects.OutStream())
		if err == nil {
			config := stream.CachedInfo().Config
			config.MaxBytes = maxBytes(stream.CachedInfo())
			_, err = s.js.UpdateStream(ctx, config)
		}
		return err
	})
}

var faults = map[string]func(*stage){
	"worker killed": func(s *stage) {
		worker := s.anyWorker()
		worker.kill()
		worker.start()
	},
	"worker frozen past its lease": func(s *stage) {
		worker := s.anyWorker()
		worker.signal(syscall.SIGSTOP)
		time.Sleep(lease + lease/4)
		worker.signal(syscall.SIGCONT)
	},
	"rolling restart": func(s *stage) {
		for _, worker := range s.workers {
			worker.stop()
			worker.start()
		}
	},
	"Postgres restarted": func(s *stage) { eventually(s.t, func() error { return s.postgres.Restart(s.t.Context()) }) },
	"Postgres crashed": func(s *stage) {
		must(s.t, s.postgres.Crash())
		s.anyWorker().awaitProbe(http.StatusServiceUnavailable)
		eventually(s.t, func() error { return s.postgres.Start(s.t.Context()) })
	},
	"backends terminated": func(s *stage) {
		s.administer(func(ctx context.Context) error {
			_, err := s.observer.Exec(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename ~ '_(worker|pattern)$'`)
			return err
		})
	},
	"connections cut": func(s *stage) {
		proxy := s.anyProxy()
		proxy.Stop()
		s.anyWorker().awaitProbe(http.StatusServiceUnavailable)
		s.pause()
		eventually(s.t, proxy.Start)
	},
	"connections slowed": func(s *stage) {
		proxy := s.anyProxy()
		get(proxy.Toxics.AddToxicJson(strings.NewReader(`{"name": "slow", "type": "latency", "attributes": {"latency": 150, "jitter": 100}}`)))(s.t)
		s.pause()
		must(s.t, proxy.Toxics.RemoveToxic(s.t.Context(), "slow"))
	},
	"NATS restarted": func(s *stage) {
		must(s.t, s.broker.Stop())
		s.anyWorker().awaitProbe(http.StatusServiceUnavailable)
		s.startBroker()
	},
	"consumer deleted": func(s *stage) {
		s.administer(func(ctx context.Context) error {
			return s.js.DeleteConsumer(ctx, subjects.InStream(), messages.WorkerConsumer)
		})
	},
	"in stream wiped": func(s *stage) {
		s.administer(func(ctx context.Context) error { return s.js.DeleteStream(ctx, subjects.InStream()) })
	},
	"out stream wiped": func(s *stage) {
		s.administer(func(ctx context.Context) error { return s.js.DeleteStream(ctx, subjects.OutStream()) })
	},
	// The limit leaves room for what arrives while it is being set: a lower one would delete messages.
	"stream full": func(s *stage) {
		unlimited := func(*jetstream.StreamInfo) int64 { return -1 }
		s.limitOutStream(unlimited) // Waits for the stream, which the last fault may have wiped.
		for _, worker := range s.workers {
			worker.signal(syscall.SIGSTOP)
		}
		s.limitOutStream(func(info *jetstream.StreamInfo) int64 {
			time.Sleep(50 * time.Millisecond)
			return int64(info.State.Bytes) + 1<<20
		})
		for _, worker := range s.workers {
			worker.signal(syscall.SIGCONT)
		}
		s.publish(large(-len(s.calls)), large(-len(s.calls)-1))
		s.pause()
		s.limitOutStream(unlimited)
	},
}

// TestStorm has three workers, and publishes calls while each fault is under way.
func TestStorm(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	for range 3 {
		s.startWorker("DATACALL_LEDGER_CONNECTIONS=6")
	}
	names, done := slices.Sorted(maps.Keys(faults)), map[string]int{}
	for round := range *stormFaults {
		if round%len(names) == 0 {
			s.random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		}
		var batch []call
		for n := round * *stormCalls / *stormFaults; n < (round+1)**stormCalls / *stormFaults; n++ {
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
		time.Sleep(time.Duration(s.random.IntN(3*len(batch)+1)) * time.Millisecond)
		name := names[round%len(names)]
		faults[name](s)
		done[name]++
		must(t, <-published)
		for _, worker := range s.workers {
			worker.awaitProbe(http.StatusOK)
		}
	}
	lost := s.republishUnacknowledged()
	s.verify()
	t.Logf("%d calls (%d published again, unacknowledged when their stream was wiped) through %d faults: %v", len(s.calls), lost, *stormFaults, done)
}

// republishUnacknowledged does what a node must for calls that its own broker lost.
func (s *stage) republishUnacknowledged() (lost int) {
	s.administer(func(ctx context.Context) error {
		stream, err := s.js.Stream(ctx, subjects.InStream())
		if err != nil {
			return err
		}
		return unless(stream.CachedInfo().State.Msgs == 0, "calls are waiting in the stream")
	})
	known := map[string]bool{}
	s.administer(func(ctx context.Context) error {
		var id string
		rows, _ := s.observer.Query(ctx, `SELECT call_id FROM datacall.call_versions`)
		_, err := pgx.ForEachRow(rows, []any{&id}, func() error {
			known[id] = true
			return nil
		})
		return err
	})
	for _, c := range s.calls {
		if !known[c.id] {
			events := get(s.node.Events(s.t.Context(), org, c.id))(s.t)
			must(s.t, unless(len(events) == 0, "%s was acknowledged, and is not in the ledger", c.id))
			must(s.t, s.offer(c))
			lost++
		}
	}
	return lost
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
