package report

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/catalog"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(metricPrefix+name, help, labels, nil)
}

// The gauges are read from the status at each scrape, so the two cannot disagree.
var (
	activeGauge            = describe("active", "1 while the autoscaler uses this replica of the provider, 0 on a standby.")
	apiUpGauge             = describe("api_up", "0 while the provider fails to list its servers at Hetzner, otherwise 1.")
	reloadFailedGauge      = describe("config_reload_failed", "1 while the configuration or token on disk cannot be loaded.")
	remainingGauge         = describe("request_budget_remaining", "Requests left in a rate-limit bucket of the project.", "bucket")
	limitGauge             = describe("request_budget_limit", "Size of a rate-limit bucket.", "bucket")
	reserveGauge           = describe("request_budget_reserve", "Requests in a rate-limit bucket that the provider reserves for other clients.", "bucket")
	phaseGauge             = describe("pool_phase", "1 for the pool's current phase, as `status` shows it: Ready, Scaling, Unhealthy, Blocked, Degraded or Removed.", "pool", "phase")
	serversGauge           = describe("pool_servers", "Servers of a pool, by state.", "pool", "state")
	outdatedGauge          = describe("pool_outdated_servers", "Servers that were built from settings that have since changed.", "pool")
	stuckGauge             = describe("pool_stuck_deletes", "Servers whose delete has failed and is being retried.", "pool")
	costGauge              = describe("pool_hourly_cost", "Net list price per hour of a pool's servers and IPv4 addresses.", "pool")
	monthlyGauge           = describe("pool_monthly_cost", "Net list price per month of a pool's servers and IPv4 addresses.", "pool")
	surchargeGauge         = describe("pool_hourly_surcharge", "Extra hourly cost of running fallbacks instead of the preferred server types and locations.", "pool")
	cappedGauge            = describe("pool_cost_capped", "1 while maxMonthlyCost keeps a pool from buying anything.", "pool")
	hoursCounter           = describe("pool_billed_hours_total", "Billed hours of a pool's servers. Each hour counts in full when it begins.", "pool")
	billedCounter          = describe("pool_billed_cost_total", "Net list price of the billed hours of a pool's servers.", "pool")
	offeringGauge          = describe("pool_offering_servers", "Servers that are billed, by type and location.", "pool", "server_type", "location")
	requestedCPUGauge      = describe("pool_requested_cpu_cores", "CPU that the pods on a pool's nodes request.", "pool")
	requestedMemoryGauge   = describe("pool_requested_memory_bytes", "Memory that the pods on a pool's nodes request.", "pool")
	allocatableCPUGauge    = describe("pool_allocatable_cpu_cores", "CPU that a pool's nodes offer to pods.", "pool")
	allocatableMemoryGauge = describe("pool_allocatable_memory_bytes", "Memory that a pool's nodes offer to pods.", "pool")
	requestedCostGauge     = describe("pool_requested_hourly_cost", "The part of the hourly cost that pods request. Each server counts by its CPU or its memory, whichever is fuller.", "pool")
	stuckPodsGauge         = describe("pool_stuck_pods", "Pending pods that may fit a pool, and for which no pool can buy a server.", "pool", "reason")
	replacementsGauge      = describe("pool_replacements", "Nodes that are due for replacement, by reason and progress.", "pool", "reason", "progress")
	leftAloneGauge         = describe("pool_nodes_left_alone", "Nodes that are not Ready, and that the provider is not going to replace.", "pool")
	endsGauge              = describe("pool_announced_ends", "Images and offerings (a server type in a location) of a pool that Hetzner is going to retire.", "pool")
	unclaimedGauge         = describe("unclaimed_servers", "Servers that have a pool's label but no Node in this cluster, and that the provider does not manage.", "pool")
	unclaimedCostGauge     = describe("unclaimed_monthly_cost", "Net list price per month of the unclaimed servers.", "pool")
	headroomGauge          = describe("gate_headroom", "Servers that a node group may add now.", "pool", "group")
	closedGauge            = describe("gate_closed", "1 while purchases for a node group are stopped or limited for this reason.", "pool", "group", "reason")

	gauges = []*prometheus.Desc{
		activeGauge, apiUpGauge, reloadFailedGauge, remainingGauge, limitGauge, reserveGauge,
		phaseGauge, serversGauge, outdatedGauge, stuckGauge, costGauge, headroomGauge, closedGauge,
		monthlyGauge, surchargeGauge, cappedGauge, hoursCounter, billedCounter, unclaimedGauge, unclaimedCostGauge,
		offeringGauge, requestedCPUGauge, requestedMemoryGauge, allocatableCPUGauge, allocatableMemoryGauge, requestedCostGauge,
		stuckPodsGauge, replacementsGauge, leftAloneGauge, endsGauge,
	}
)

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
	w.offerings(pool)
	w.requests(pool)
	w.replacements(pool)
	for reason, pods := range pool.StuckPods {
		w.set(stuckPodsGauge, float64(pods), pool.Name, string(reason))
	}
	for _, g := range pool.Groups {
		w.set(headroomGauge, float64(g.Gate.Headroom), pool.Name, g.ID)
		if g.Gate.Reason != "" {
			w.set(closedGauge, 1, pool.Name, g.ID, string(g.Gate.Reason))
		}
	}
}

func (w gaugeWriter) announcedEnds(report status.Report) {
	ends := map[string]float64{}
	for _, finding := range report.Findings {
		if finding.Code == catalog.Deprecated {
			ends[finding.Pool]++
		}
	}
	for _, pool := range report.Pools {
		w.set(endsGauge, ends[pool.Name], pool.Name)
	}
}

func (w gaugeWriter) offerings(pool status.Pool) {
	counts := map[model.Offering]float64{}
	for _, s := range pool.Servers {
		if s.ID != 0 {
			counts[model.Offering{ServerType: s.ServerType, Location: s.Location}]++
		}
	}
	for offering, count := range counts {
		w.set(offeringGauge, count, pool.Name, offering.ServerType, offering.Location)
	}
}

// requests writes nothing while the pods are not known, since a zero would call the pool idle.
func (w gaugeWriter) requests(pool status.Pool) {
	known := func(s status.Server) bool { return s.Load != nil }
	ready := func(s status.Server) bool { return s.Node == status.NodeReady }
	if slices.ContainsFunc(pool.Servers, ready) && !slices.ContainsFunc(pool.Servers, known) {
		return
	}
	var requested, allocatable model.Size
	var cost float64
	for _, s := range pool.Servers {
		if known(s) {
			requested = requested.Plus(s.Load.Requested)
			allocatable = allocatable.Plus(s.Load.Allocatable)
			cost += s.HourlyCost * fullness(s.Load)
		}
	}
	w.set(requestedCPUGauge, float64(requested.Millicores)/1000, pool.Name)
	w.set(requestedMemoryGauge, float64(requested.MiB<<20), pool.Name)
	w.set(allocatableCPUGauge, float64(allocatable.Millicores)/1000, pool.Name)
	w.set(allocatableMemoryGauge, float64(allocatable.MiB<<20), pool.Name)
	w.set(requestedCostGauge, cost, pool.Name)
}

// fullness goes by the fuller resource, since a node that is out of either takes no more pods.
func fullness(load *status.Load) float64 {
	cpu := float64(load.Requested.Millicores) / float64(max(1, load.Allocatable.Millicores))
	memory := float64(load.Requested.MiB) / float64(max(1, load.Allocatable.MiB))
	return min(1, max(cpu, memory))
}
