//go:build unix

package faults

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/datacall/datacall/deploy/local"
	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/messages"
)

// stage is a rig whose servers are its own to break, and which workers reach through proxies.
type stage struct {
	*rig
	postgres *local.Postgres
	broker   *local.NATS
	options  local.NATSOptions
	// proxies are those whose loss a worker reports. toPostgres are all that lead there, which a failover redirects.
	proxies, toPostgres []*toxiproxy.Proxy
	random              *rand.Rand
	reviewer
}

func newStage(t *testing.T) *stage {
	s := &stage{postgres: localtest.NewPostgres(t), random: rand.New(rand.NewPCG(*stormSeed, 0))}
	s.options.Dir = t.TempDir()
	s.broker = get(local.StartNATS(s.options))(t)
	t.Cleanup(func() { must(t, s.broker.Stop()) })
	s.options.Port = s.broker.Port()
	db := get(s.postgres.CreateHDS(t.Context(), "hds"))(t)
	for _, target := range []*string{&db.WorkerURL, &db.PatternURL, &db.RehearsalURL, &db.SuperuserURL, &db.AdminURL} {
		s.toPostgres = append(s.toPostgres, putProxyBefore(t, target))
	}
	s.rig = newRig(t, db, s.broker.URL(), 1)
	s.proxies = []*toxiproxy.Proxy{s.toPostgres[0], s.toPostgres[1], putProxyBefore(t, &s.natsURL)}
	s.appointReviewer()
	return s
}

// putProxyBefore changes a URL to that of a new proxy to it.
func putProxyBefore(t *testing.T, target *string) *toxiproxy.Proxy {
	address := get(url.Parse(*target))(t)
	quiet := zerolog.New(io.Discard).Level(zerolog.Disabled)
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), quiet)
	proxy := toxiproxy.NewProxy(server, "", fmt.Sprint("127.0.0.1:", freePort(t)), address.Host)
	must(t, proxy.Start())
	t.Cleanup(proxy.Stop)
	address.Host = proxy.Listen
	*target = address.String()
	return proxy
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
	"restored from a dump":        func(s *stage) { s.loseTime(s.dump()) },
	"restored from a base backup": func(s *stage) { s.loseTime(s.baseBackup()) },
	"failed over with lag":        func(s *stage) { s.loseTime(s.laggingStandby()) },
	"restored with the out stream lost": func(s *stage) {
		restore := s.dump()
		s.loseTime(func() {
			s.dropDatabase()
			s.wipeOutStream()
			restore()
		})
	},
	"decision frozen":                (*stage).freezeDecision,
	"accept, undo and delete frozen": func(s *stage) { s.freezeLoadDecisions() },
	"worker killed": func(s *stage) {
		worker := s.anyWorker()
		worker.kill()
		worker.start()
	},
	"worker frozen past its lease": func(s *stage) {
		worker := s.anyWorker()
		worker.freeze()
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
		const slow = `{"name": "slow", "type": "latency", "attributes": {"latency": 150, "jitter": 100}}`
		get(proxy.Toxics.AddToxicJson(strings.NewReader(slow)))(s.t)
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
	"out stream wiped": (*stage).wipeOutStream,
	// The limit leaves room for what arrives while it is being set: a lower one would delete messages.
	"stream full": func(s *stage) {
		unlimited := func(*jetstream.StreamInfo) int64 { return -1 }
		s.limitOutStream(unlimited) // Waits for the stream, which the last fault may have wiped.
		for _, worker := range s.workers {
			worker.freeze()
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

func (s *stage) wipeOutStream() {
	s.administer(func(ctx context.Context) error { return s.js.DeleteStream(ctx, subjects.OutStream()) })
}

func (s *stage) awaitWorkers() {
	s.t.Helper()
	for _, worker := range s.workers {
		worker.awaitProbe(http.StatusOK)
	}
}
