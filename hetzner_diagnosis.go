package hetzner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
)

// namedServers keeps a reason within an Event's length.
const namedServers = 3

// diagnose says why an unhealthy pool has no new node.
func (m *manager) diagnose(p *pool, now time.Time) string {
	reason := fmt.Sprintf("no node has come for %s", brief(now.Sub(p.waitingSince)))
	waiting := slices.SortedFunc(maps.Keys(p.awaited), func(a, b *server) int {
		return cmp.Or(a.created.Compare(b.created), cmp.Compare(a.name, b.name))
	})
	var names []string
	for _, s := range waiting[:min(len(waiting), namedServers)] {
		names = append(names, fmt.Sprintf("%s (%s)", s.name, brief(now.Sub(s.created))))
	}
	if more := len(waiting) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("%d more", more))
	}
	if len(names) > 0 {
		reason += "; waiting for " + strings.Join(names, ", ")
	}

	switch {
	case len(waiting) > 0 && waiting[0].overdue(now):
		if p.target()-len(waiting) < p.spec.MinSize {
			reason += "; at the pool's minimum the autoscaler removes such servers only with --force-delete-unregistered-nodes"
		}
		return reason + "; " + m.likelyCause(waiting[0])
	case !p.lastFailure.Time.Before(later(p.stall.struckAt, p.waitingSince)):
		return fmt.Sprintf("%s; last failure (%s): %s", reason, p.lastFailure.Reason, p.lastFailure.Message)
	case p.stall.strikes > 0:
		return reason + "; " + p.stall.message
	case len(waiting) > 0:
		return reason + "; " + m.likelyCause(waiting[0])
	}
	if gate := p.groups[0].ownGate(now); gate.Reason != "" {
		return reason + "; " + gateError(gate).Error()
	}
	return reason + "; the servers that it was asked for were withdrawn or deleted before they joined"
}

// likelyCause guesses why a server is not a node, from the surest sign to the weakest.
func (m *manager) likelyCause(s *server) string {
	p := s.pool
	cause := "none is visible from outside; read /var/log/cloud-init-output.log or the console of the server"
	switch {
	case s.stage == requested:
		cause = "its create has not been accepted: " + cmp.Or(s.problem, "requests are held back for the project's rate limit")
	case s.joined:
		cause = "its Node is registered but has never been Ready; look at the kubelet and the network plugin"
	case m.hasNode(s):
		cause = s.namesakeProblem()
	case s.status == hcloud.ServerStatusOff && s.stage == settled:
		cause = "the server is switched off"
	case s.status != hcloud.ServerStatusRunning:
		cause = "the server has not started yet: Hetzner is slow, or requests are held back for the project's rate limit"
	case p.faulty != "" && !s.outdated():
		cause = p.faulty
	case m.cfg.Network != "" && !s.privateAddress:
		cause = fmt.Sprintf("the server has no private address, though HCLOUD_NETWORK is %q", m.cfg.Network)
	case p.suspect != "" && !s.outdated():
		cause = p.suspect
	case !s.ipv4 && !s.ipv6:
		cause = "the server has no public address, so it has no route out unless the network has a NAT gateway"
	case !s.ipv4:
		cause = "the server has no public IPv4 address, so it has no route out to hosts without IPv6 unless the network has a NAT gateway"
	}
	return "likely cause: " + cause
}
