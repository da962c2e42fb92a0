package loads

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/datacall/datacall/worker/model"
)

func (s *Service) newMetrics() {
	s.runs = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "datacall_load_runs_total", Help: "Runs that this worker ended, by feed and outcome. A load or delete has no feed.",
	}, []string{"feed", "outcome"})
	s.records = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "datacall_load_records_total", Help: "Records of applied runs, by feed and by what became of them.",
	}, []string{"feed", "outcome"})
	s.seconds = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "datacall_load_duration_seconds", Help: "Time from the start of a run until it was applied, held or failed.",
		Buckets: prometheus.ExponentialBuckets(0.02, 4, 10),
	}, []string{"feed"})
	s.Announce("")
}

// Announce starts a feed's counters at zero, since one that first appears at 1 shows no increase.
func (s *Service) Announce(feed string) {
	for _, state := range []model.LoadState{model.LoadApplied, model.LoadHeld, model.LoadFailed} {
		s.runs.WithLabelValues(feed, string(state))
	}
	s.records.WithLabelValues(feed, "rejected")
}

func (s *Service) measure(run *model.LoadRun) {
	s.runs.WithLabelValues(run.Feed, string(run.State)).Inc()
	if run.DecidedBy == "" {
		s.seconds.WithLabelValues(run.Feed).Observe(run.EndedAt.Sub(run.StartedAt).Seconds())
	}
	if run.State == model.LoadApplied {
		for outcome, count := range map[string]int64{
			"applied": run.Applied, "unchanged": run.Unchanged, "filtered": run.Filtered, "rejected": run.Rejected,
		} {
			s.records.WithLabelValues(run.Feed, outcome).Add(float64(count))
		}
	}
}

// Collectors returns the metrics of loads.
func (s *Service) Collectors() []prometheus.Collector {
	return []prometheus.Collector{s.runs, s.records, s.seconds,
		s.ledger.Gauge("datacall_load_open_rejects", "Rejects that have been neither corrected nor dismissed, by feed.",
			`SELECT sum(open_rejects), feed FROM load_runs WHERE open_rejects > 0 GROUP BY feed`, "feed"),
	}
}
