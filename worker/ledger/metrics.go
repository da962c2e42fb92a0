package ledger

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"
)

type metrics struct {
	retries                   *prometheus.CounterVec
	published, publishedBytes prometheus.Counter
}

func newMetrics() *metrics {
	return &metrics{
		retries: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "datacall_job_retries_total", Help: "Jobs put back for another try, by kind and cause.",
		}, []string{"kind", "cause"}),
		published: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "datacall_published_messages_total", Help: "Messages that the broker acknowledged.",
		}),
		publishedBytes: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "datacall_published_bytes_total", Help: "Bytes of the messages that the broker acknowledged.",
		}),
	}
}

// The causes of a retry.
const (
	causeError        = "error"
	causeOutage       = "outage"
	causeLeaseExpired = "lease_expired"
)

// announce starts a kind's counters at zero, since one that first appears at 1 shows no increase.
func (m *metrics) announce(kind string) {
	for _, cause := range []string{causeError, causeOutage, causeLeaseExpired} {
		m.retries.WithLabelValues(kind, cause)
	}
}

// Collectors returns the ledger's metrics.
func (l *Ledger) Collectors() []prometheus.Collector {
	collectors := []prometheus.Collector{
		l.metrics.retries, l.metrics.published, l.metrics.publishedBytes,
		l.Gauge("datacall_outbox_messages", "Messages waiting for the broker.", `SELECT count(*) FROM outbox`),
		l.Gauge("datacall_outbox_age_seconds", "Age of the oldest message waiting for the broker.",
			`SELECT coalesce((SELECT extract(epoch FROM now() - queued_at) FROM outbox ORDER BY id LIMIT 1), 0)`),
		l.Gauge("datacall_unpublishable_messages", "Messages that the broker would never take, set aside in the last day.",
			`SELECT count(*) FROM unpublishable WHERE at > now() - interval '1 day'`),
		l.Gauge("datacall_ledger_uncompared", "1 while calls wait for the ledger to be compared with the out stream.",
			`SELECT (NOT EXISTS (SELECT FROM clearance WHERE life = database_life()))::integer`),
		l.Gauge("datacall_worker_policies", "Different policies or signing keys among the running workers. It should be 1.",
			`SELECT count(DISTINCT settings) FROM (`+PeerSettingsSQL+`) running`),
		l.Gauge("datacall_jobs_due", "Jobs that are due and that no worker holds, by kind.",
			`SELECT count(*) FILTER (WHERE due_at <= now()), kind FROM jobs GROUP BY kind`, "kind"),
	}
	for name, pool := range map[string]*pgxpool.Pool{"short": l.short, "long": l.long, "control": l.control} {
		gauge := func(metric, help string, read func(*pgxpool.Stat) int32) prometheus.Collector {
			return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: metric, Help: help, ConstLabels: prometheus.Labels{"pool": name}},
				func() float64 { return float64(read(pool.Stat())) })
		}
		collectors = append(collectors,
			gauge("datacall_pool_connections_in_use", "Database connections in use, by pool.", (*pgxpool.Stat).AcquiredConns),
			gauge("datacall_pool_connections_max", "Most database connections allowed, by pool.", (*pgxpool.Stat).MaxConns))
	}
	return collectors
}

// Gauge is a metric read from the ledger at each scrape, so every worker
// reports the same value. Each row of query is a value followed by its labels.
func (l *Ledger) Gauge(name, help, query string, labels ...string) prometheus.Collector {
	return &queryGauge{ledger: l, desc: prometheus.NewDesc(name, help, labels, nil), query: query, labels: len(labels)}
}

type queryGauge struct {
	ledger *Ledger
	desc   *prometheus.Desc
	query  string
	labels int
}

func (g *queryGauge) Describe(descs chan<- *prometheus.Desc) { descs <- g.desc }

// Collect reports nothing during an outage, so that the other metrics still get through.
func (g *queryGauge) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	var value float64
	labels, targets := make([]string, g.labels), []any{&value}
	for i := range labels {
		targets = append(targets, &labels[i])
	}
	rows, _ := g.ledger.short.Query(ctx, g.query)
	_, err := pgx.ForEachRow(rows, targets, func() error {
		metrics <- prometheus.MustNewConstMetric(g.desc, prometheus.GaugeValue, value, labels...)
		return nil
	})
	if err != nil {
		g.ledger.log.Warn().Err(err).Msg("cannot read a gauge")
	}
}
