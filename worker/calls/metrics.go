package calls

import (
	"fmt"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/datacall/datacall/messages"
)

type metrics struct {
	transitions, refused *prometheus.CounterVec
	stay                 *prometheus.HistogramVec
	excluded, rowsSent   prometheus.Counter
}

func newMetrics() *metrics {
	m := &metrics{
		transitions: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "datacall_call_transitions_total", Help: "Changes of state made by this worker, by the state entered.",
		}, []string{"state"}),
		refused: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "datacall_refused_messages_total", Help: "Inbound messages that were not taken, by code.",
		}, []string{"code"}),
		stay: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "datacall_call_state_duration_seconds",
			Help:    "Time that calls spent in a state: approved is the queue, and offered, held and received wait for a person.",
			Buckets: prometheus.ExponentialBuckets(0.005, 4, 16),
		}, []string{"state"}),
		excluded: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "datacall_excluded_records_total", Help: "Records left out of results because they failed the pattern.",
		}),
		rowsSent: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "datacall_sent_rows_total", Help: "Rows of the results that passed the send gate.",
		}),
	}
	// A counter that first appears at 1 shows no increase.
	for _, state := range messages.States {
		m.transitions.WithLabelValues(string(state))
		m.stay.WithLabelValues(string(state))
	}
	codes := []messages.Code{
		messages.CodeMalformed, messages.CodeTooLarge, messages.CodeUnknown, messages.CodeConflict, messages.CodeParams,
	}
	for _, code := range codes {
		m.refused.WithLabelValues(string(code))
	}
	return m
}

func (m *metrics) moved(from, to messages.State, stayed time.Duration) {
	m.transitions.WithLabelValues(string(to)).Inc()
	m.stay.WithLabelValues(string(from)).Observe(stayed.Seconds())
}

// Collectors returns the metrics of calls.
func (s *Service) Collectors() []prometheus.Collector {
	states := strings.ReplaceAll(strings.Trim(fmt.Sprint(messages.States), "[]"), " ", ",")
	return []prometheus.Collector{
		s.metrics.transitions, s.metrics.refused, s.metrics.stay, s.metrics.excluded, s.metrics.rowsSent,
		s.ledger.Gauge("datacall_calls", "Versions of calls, by state.",
			`SELECT (SELECT count(*) FROM call_versions WHERE state = s), s FROM unnest('{`+states+`}'::text[]) s`, "state"),
		s.ledger.Gauge("datacall_call_oldest_seconds", "How long the oldest call in a state has been there.",
			`SELECT coalesce((SELECT extract(epoch FROM now() - min(changed_at)) FROM call_versions
				WHERE state = s AND `+isNotAcknowledgedFiling+`), 0), s
			FROM unnest('{offered,approved,running,held,received}'::text[]) s`, "state"),
		s.ledger.Gauge("datacall_stale_results", "Results, held or at the node, whose figures would now differ.",
			`SELECT count(*) FROM call_outcomes o JOIN call_versions v USING (call_id, version)
			WHERE `+isWatched+` AND stale <> '' AND v.state <> 'closed'`),
		s.ledger.Gauge("datacall_overdue_calls", "Versions of calls that are past their deadline, and have not been sent.",
			`SELECT count(*) FROM call_versions v WHERE deadline <= now() AND `+isOutstanding),
		s.ledger.Gauge("datacall_last_recovery_timestamp_seconds", "When the ledger was last found out of step with the out stream, or 0.",
			`SELECT coalesce(extract(epoch FROM max(at)), 0) FROM call_recoveries`),
		s.ledger.Gauge("datacall_paused_results", "Sent results that are not published until a person says so.",
			`SELECT count(*) FROM call_outcomes WHERE paused`),
		s.ledger.Gauge("datacall_policy_paused", "1 while policy sends and releases nothing, after a restore.",
			`SELECT (EXISTS (SELECT FROM call_recoveries WHERE policy_paused))::integer`),
		s.ledger.Gauge("datacall_next_deadline_timestamp_seconds",
			"The nearest deadline of a call that has not been sent. Absent if there is none.",
			`SELECT extract(epoch FROM min(deadline)) FROM call_versions v
			WHERE deadline IS NOT NULL AND `+isOutstanding+` HAVING count(*) > 0`),
	}
}
