package report

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/singleflight"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
)

const metricPrefix = "hcloud_autoscaler_"

// metrics is one collector, so that it registers whole or not at all.
type metrics struct {
	counters
	snapshot func() status.Report
	parts    []prometheus.Collector
	// scrapes that overlap share one status.
	scrapes singleflight.Group
}

func newMetrics(snapshot func() status.Report, others []prometheus.Collector) *metrics {
	c := &metrics{counters: newCounters(), snapshot: snapshot, parts: slices.Clone(others)}
	for _, vector := range c.vectors() {
		c.parts = append(c.parts, vector)
	}
	return c
}

func (c *metrics) Describe(ch chan<- *prometheus.Desc) {
	for _, part := range c.parts {
		part.Describe(ch)
	}
	for _, gauge := range gauges {
		ch <- gauge
	}
}

func (c *metrics) Collect(ch chan<- prometheus.Metric) {
	for _, part := range c.parts {
		part.Collect(ch)
	}
	shared, _, _ := c.scrapes.Do("", func() (any, error) { return c.snapshot(), nil })
	report, out := shared.(status.Report), gaugeWriter(ch)
	out.flag(activeGauge, report.Active)
	out.flag(apiUpGauge, report.APIError == "")
	out.flag(reloadFailedGauge, report.ReloadError != "")
	for _, bucket := range report.Budget {
		out.set(remainingGauge, float64(bucket.Remaining), bucket.Name)
		out.set(limitGauge, float64(bucket.Limit), bucket.Name)
		out.set(reserveGauge, float64(bucket.Reserve), bucket.Name)
	}
	if report.Active { // A standby's view is stale, and sums would count it twice.
		for _, pool := range report.Pools {
			out.pool(pool)
		}
		out.announcedEnds(report)
		out.unclaimed(report.Unclaimed)
	}
}
