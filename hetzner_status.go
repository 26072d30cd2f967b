package hetzner

import (
	"cmp"
	"encoding/json"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/config"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/status"
)

// StatusHandler serves the state of every pool and server as JSON. Looking does
// not activate a standby.
func (p *CloudProvider) StatusHandler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		_ = json.NewEncoder(w).Encode(p.m.snapshot()) // Only the reader's going away can fail this.
	})
}

func (m *manager) snapshot() status.Report {
	defer m.lock()()
	now := time.Now()
	m.assessAll(now)
	report := status.Report{
		Time: now, Active: m.active, ListedAt: m.listedAt, Currency: m.addresses.Currency,
		Findings: append(config.Findings{}, m.cfg.Findings...), Budget: m.client.Budget(), Pools: []status.Pool{},
	}
	if m.listErr != nil {
		report.APIError = m.listErr.Error()
	}
	if m.reloadErr != nil {
		report.ReloadError = m.reloadErr.Error()
	}
	for _, p := range m.pools {
		report.Pools = append(report.Pools, m.poolStatus(p, now))
		for _, g := range p.groups {
			for _, f := range g.findings {
				if !slices.Contains(report.Findings, f) {
					report.Findings = append(report.Findings, f)
				}
			}
		}
	}
	return report
}

func (m *manager) poolStatus(p *pool, now time.Time) status.Pool {
	out := status.Pool{
		Name: p.name, Phase: p.phase, Since: p.since, Removed: p.removed,
		MinSize: p.spec.MinSize, MaxSize: p.spec.MaxSize, TargetSize: p.target(),
		Failures: append([]status.Failure{}, p.failures...), Servers: make([]status.Server, 0, p.occupied()),
		Notes: slices.DeleteFunc([]string{p.missingLabels, p.belowMinimum}, func(note string) bool { return note == "" }),
	}
	if p.phase == status.Unhealthy {
		out.Reason = m.diagnose(p, now)
	}
	for _, g := range p.groups {
		gate := g.gate(now)
		out.Groups = append(out.Groups, status.Group{
			ID: g.id, ServerType: g.offering.ServerType, Location: g.offering.Location,
			MinSize: g.minSize(now), MaxSize: g.target() + gate.Headroom, TargetSize: g.target(), Gate: gate,
		})
		for _, s := range g.servers() {
			if s.stage == doubtful {
				continue
			}
			out.Servers = append(out.Servers, m.serverStatus(s, now))
			if s.id != 0 {
				hourly, _ := m.hourlyPrice(s.offering, s.ipv4)
				out.HourlyCost += hourly
			}
		}
	}
	out.HourlyCost = math.Round(out.HourlyCost*1e6) / 1e6
	slices.SortFunc(out.Servers, func(a, b status.Server) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Name, b.Name))
	})
	return out
}

func (m *manager) serverStatus(s *server, now time.Time) status.Server {
	out := status.Server{
		Name: s.name, ID: s.id, Group: s.group.id, State: status.Running, Problem: s.problem,
		Created: s.created, AgeSeconds: int64(max(0, now.Sub(s.created).Seconds())), Outdated: s.outdated(),
	}
	switch {
	case s.stage == requested:
		out.State = status.Requested
	case s.failed:
		out.State = status.Failed
	case s.stage == deleting:
		out.State = status.Deleting
	case s.instanceState(m.cfg) == InstanceCreating:
		out.State = status.Creating
	case s.status == hcloud.ServerStatusOff && s.stage == settled:
		out.State = status.Off
	case s.joined:
		out.State = status.Joined
	}
	if s.stage.inTarget() && s.seenAbsent && !s.arrived && s.overdue(now) {
		out.Problem = "overdue; " + m.likelyCause(s)
	}
	return out
}
