package report

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/singleflight"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
)

const metricPrefix = "hcloud_autoscaler_"

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(metricPrefix+name, help, labels, nil)
}

// The gauges are read from the status at each scrape, so the two cannot disagree.
var (
	activeGauge        = describe("active", "1 while the autoscaler is calling, 0 on a standby.")
	apiUpGauge         = describe("api_up", "0 while listing servers fails.")
	reloadFailedGauge  = describe("config_reload_failed", "1 while the files on disk cannot be loaded.")
	remainingGauge     = describe("request_budget_remaining", "Requests left in a rate-limit bucket of the project.", "bucket")
	limitGauge         = describe("request_budget_limit", "Size of a rate-limit bucket.", "bucket")
	reserveGauge       = describe("request_budget_reserve", "Requests of a bucket that are left to other clients.", "bucket")
	phaseGauge         = describe("pool_phase", "1 for the word by which `status` sums a pool up: Ready, Scaling, Unhealthy, Blocked, Degraded or Removed.", "pool", "phase")
	serversGauge       = describe("pool_servers", "Servers of a pool, by state.", "pool", "state")
	outdatedGauge      = describe("pool_outdated_servers", "Servers built from other settings than the present ones.", "pool")
	stuckGauge         = describe("pool_stuck_deletes", "Servers whose delete has failed and is being retried.", "pool")
	costGauge          = describe("pool_hourly_cost", "Net list price per hour of a pool's servers and IPv4 addresses.", "pool")
	monthlyGauge       = describe("pool_monthly_cost", "The same per month.", "pool")
	surchargeGauge     = describe("pool_hourly_surcharge", "The part of the hourly cost that the preferred offerings would save.", "pool")
	cappedGauge        = describe("pool_cost_capped", "1 while maxMonthlyCost keeps a pool from buying anything.", "pool")
	hoursCounter       = describe("pool_billed_hours_total", "Hours of a pool's servers that have begun.", "pool")
	billedCounter      = describe("pool_billed_cost_total", "Net list price of those hours.", "pool")
	unclaimedGauge     = describe("unclaimed_servers", "Servers with a pool's label that are not counted, since they have no Node here.", "pool")
	unclaimedCostGauge = describe("unclaimed_monthly_cost", "Net list price per month of those servers.", "pool")
	headroomGauge      = describe("gate_headroom", "Servers that a group may add now.", "pool", "group")
	closedGauge        = describe("gate_closed", "1 while a reason limits a group.", "pool", "group", "reason")

	gauges = []*prometheus.Desc{
		activeGauge, apiUpGauge, reloadFailedGauge, remainingGauge, limitGauge, reserveGauge,
		phaseGauge, serversGauge, outdatedGauge, stuckGauge, costGauge, headroomGauge, closedGauge,
		monthlyGauge, surchargeGauge, cappedGauge, hoursCounter, billedCounter, unclaimedGauge, unclaimedCostGauge,
	}
)

// metrics is one collector, so that it registers whole or not at all.
type metrics struct {
	snapshot            func() status.Report
	launches            *prometheus.CounterVec
	toRunning, toJoined *prometheus.HistogramVec
	parts               []prometheus.Collector
	// scrapes that overlap share one status.
	scrapes singleflight.Group
}

func newMetrics(snapshot func() status.Report, others []prometheus.Collector) *metrics {
	histogram := func(name, help string) *prometheus.HistogramVec {
		return prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: metricPrefix + name, Help: help, Buckets: []float64{10, 20, 30, 45, 60, 90, 120, 180, 300, 600, 900},
		}, []string{"pool"})
	}
	c := &metrics{
		snapshot: snapshot,
		launches: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: metricPrefix + "launches_total", Help: "Launches that have ended, by outcome and reason.",
		}, []string{"pool", "outcome", "reason"}),
		toRunning: histogram("time_to_running_seconds", "Time from a scale-up to the end of a server's last action."),
		toJoined:  histogram("time_to_joined_seconds", "Time from a scale-up to a server's Node."),
	}
	c.parts = slices.Concat(others, []prometheus.Collector{c.launches, c.toRunning, c.toJoined})
	return c
}

func (c *metrics) count(n notice.Notice) {
	switch n.Topic { //nolint:exhaustive // Few topics are counted.
	case notice.PoolAdded: // The series start at zero, or rate() would miss the first batch.
		c.toRunning.WithLabelValues(n.Pool)
		c.toJoined.WithLabelValues(n.Pool)
	case notice.PoolDropped:
		for _, vector := range []*prometheus.MetricVec{c.launches.MetricVec, c.toRunning.MetricVec, c.toJoined.MetricVec} {
			vector.DeletePartialMatch(prometheus.Labels{"pool": n.Pool})
		}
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
		out.unclaimed(report.Unclaimed)
	}
}

type gaugeWriter chan<- prometheus.Metric

func (w gaugeWriter) set(gauge *prometheus.Desc, value float64, labels ...string) {
	metric, err := prometheus.NewConstMetric(gauge, prometheus.GaugeValue, value, labels...)
	if err != nil {
		metric = prometheus.NewInvalidMetric(gauge, err)
	}
	w <- metric
}

func (w gaugeWriter) flag(gauge *prometheus.Desc, on bool, labels ...string) {
	value := 0.0
	if on {
		value = 1
	}
	w.set(gauge, value, labels...)
}

func (w gaugeWriter) unclaimed(servers []status.Unclaimed) {
	counts, costs := map[string]float64{}, map[string]float64{}
	for _, s := range servers {
		counts[s.Pool]++
		costs[s.Pool] += s.MonthlyCost
	}
	for pool, count := range counts {
		w.set(unclaimedGauge, count, pool)
		w.set(unclaimedCostGauge, costs[pool], pool)
	}
}

func (w gaugeWriter) pool(pool status.Pool) {
	for _, heading := range status.Headings {
		w.flag(phaseGauge, pool.Heading() == heading, pool.Name, heading)
	}
	var outdated, stuck float64
	states := map[status.State]float64{}
	for _, s := range pool.Servers {
		states[s.State]++
		if s.Outdated {
			outdated++
		}
		if s.Problem != "" && (s.State == status.Failed || s.State == status.Deleting) {
			stuck++
		}
	}
	for _, state := range []status.State{status.Requested, status.Creating, status.Running, status.Joined, status.Off, status.Failed, status.Deleting} {
		w.set(serversGauge, states[state], pool.Name, string(state))
	}
	w.set(outdatedGauge, outdated, pool.Name)
	w.set(stuckGauge, stuck, pool.Name)
	w.set(costGauge, pool.HourlyCost, pool.Name)
	w.set(monthlyGauge, pool.MonthlyCost, pool.Name)
	w.set(surchargeGauge, pool.HourlySurcharge, pool.Name)
	w.flag(cappedGauge, pool.Capped, pool.Name)
	w <- prometheus.MustNewConstMetric(hoursCounter, prometheus.CounterValue, float64(pool.BilledHours), pool.Name)
	w <- prometheus.MustNewConstMetric(billedCounter, prometheus.CounterValue, pool.BilledCost, pool.Name)
	for _, g := range pool.Groups {
		w.set(headroomGauge, float64(g.Gate.Headroom), pool.Name, g.ID)
		if g.Gate.Reason != "" {
			w.set(closedGauge, 1, pool.Name, g.ID, string(g.Gate.Reason))
		}
	}
}
