package report

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/disrupt"
)

// The series for these label values start at zero, or increase() would miss their first event.
var (
	removals       = append(disrupt.Removals(), server.ScaledDown, server.NeverJoined, server.FailedLaunch, server.OrderWithdrawn, server.ByOthers)
	launchOutcomes = map[string][]status.Reason{
		"started": {"none"},
		"refused": {status.OutOfStock, status.Quota, status.Full, status.Token, status.Config, status.APIError},
		"failed":  {status.OutOfStock, status.StartFailed, status.Timeout},
	}
)

// counters holds the metrics that are made from notices.
type counters struct {
	launches, purchases, removals, evictions, failedReplacements *prometheus.CounterVec
	toRunning, toJoined                                          *prometheus.HistogramVec
}

func newCounters() counters {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: metricPrefix + name, Help: help}, labels)
	}
	histogram := func(name, help string) *prometheus.HistogramVec {
		return prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: metricPrefix + name, Help: help, Buckets: []float64{10, 20, 30, 45, 60, 90, 120, 180, 300, 600, 900},
		}, []string{"pool"})
	}
	return counters{
		launches:           counter("launches_total", "Finished attempts to create and start a server, by outcome and reason.", "pool", "outcome", "reason"),
		purchases:          counter("purchases_total", "Servers that were bought.", "pool"),
		removals:           counter("removals_total", "Servers that were deleted, by reason.", "pool", "reason"),
		evictions:          counter("evictions_total", "Pods that the provider has evicted. The autoscaler counts its own evictions.", "pool"),
		failedReplacements: counter("failed_replacements_total", "Node replacements that failed and were rolled back.", "pool"),
		toRunning:          histogram("time_to_running_seconds", "Time from a scale-up until Hetzner has finished starting the server."),
		toJoined:           histogram("time_to_joined_seconds", "Time from a scale-up until the server has joined the cluster."),
	}
}

func (c counters) vectors() []*prometheus.MetricVec {
	return []*prometheus.MetricVec{
		c.launches.MetricVec, c.purchases.MetricVec, c.removals.MetricVec, c.evictions.MetricVec, c.failedReplacements.MetricVec,
		c.toRunning.MetricVec, c.toJoined.MetricVec,
	}
}

func (c counters) startAtZero(pool string) {
	for outcome, reasons := range launchOutcomes {
		for _, reason := range reasons {
			c.launches.WithLabelValues(pool, outcome, string(reason))
		}
	}
	for _, removal := range removals {
		c.removals.WithLabelValues(pool, string(removal))
	}
	c.purchases.WithLabelValues(pool)
	c.evictions.WithLabelValues(pool)
	c.failedReplacements.WithLabelValues(pool)
	c.toRunning.WithLabelValues(pool)
	c.toJoined.WithLabelValues(pool)
}

func (c counters) count(n notice.Notice) {
	switch n.Topic { //nolint:exhaustive // Few topics are counted.
	case notice.PoolAdded:
		c.startAtZero(n.Pool)
	case notice.PoolDropped:
		for _, vector := range c.vectors() {
			vector.DeletePartialMatch(prometheus.Labels{"pool": n.Pool})
		}
	case notice.Created:
		c.purchases.WithLabelValues(n.Pool).Inc()
	case notice.Deleted:
		c.removals.WithLabelValues(n.Pool, string(n.Removal)).Inc()
	case notice.Evicted:
		c.evictions.WithLabelValues(n.Pool).Inc()
	case notice.ReplacementFailed:
		c.failedReplacements.WithLabelValues(n.Pool).Inc()
	case notice.CreateRefused, notice.OrderDropped:
		c.launches.WithLabelValues(n.Pool, "refused", string(n.Reason)).Inc()
	case notice.LaunchFailed:
		c.launches.WithLabelValues(n.Pool, "failed", string(n.Reason)).Inc()
	case notice.Started:
		if n.Took > 0 {
			c.launches.WithLabelValues(n.Pool, "started", "none").Inc()
			c.toRunning.WithLabelValues(n.Pool).Observe(n.Took.Seconds())
		}
	case notice.Joined:
		c.toJoined.WithLabelValues(n.Pool).Observe(n.Took.Seconds())
	}
}
