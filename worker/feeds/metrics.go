package feeds

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// Collectors returns the metrics of feeds. Those of their runs are among the metrics of loads.
func (s *Service) Collectors() []prometheus.Collector {
	return []prometheus.Collector{
		s.ledger.Gauge("datacall_feed_last_success_timestamp_seconds", "When a run of the feed was last applied. Absent if none has been.",
			`SELECT extract(epoch FROM last_success), name FROM feeds WHERE NOT removed AND last_success IS NOT NULL`, "feed"),
		standingGauges{s},
	}
}

var (
	heldRunsGauge = prometheus.NewDesc("datacall_feed_held_runs", "Runs of the feed that wait for a person.", []string{"feed"}, nil)
	lateGauge     = prometheus.NewDesc("datacall_feed_late",
		"1 while the feed is past the time by which it should have loaded.", []string{"feed"}, nil)
)

// standingGauges are read from the ledger at each scrape, so every worker reports the same values.
type standingGauges struct{ service *Service }

func (standingGauges) Describe(descs chan<- *prometheus.Desc) {
	descs <- heldRunsGauge
	descs <- lateGauge
}

// Collect reports nothing during an outage, so that the other metrics still get through.
func (g standingGauges) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	names, err := g.service.names(ctx)
	if err != nil {
		return
	}
	standings, _ := g.service.loads.Standings(ctx, names...)
	for i, standing := range standings {
		late := 0.0
		if standing.Late {
			late = 1
		}
		metrics <- prometheus.MustNewConstMetric(heldRunsGauge, prometheus.GaugeValue, float64(len(standing.Held)), names[i])
		metrics <- prometheus.MustNewConstMetric(lateGauge, prometheus.GaugeValue, late, names[i])
	}
}
