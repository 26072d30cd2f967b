package hetzner

import (
	"fmt"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/config"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/status"
)

const (
	stockRest = 3 * time.Minute
	// refusalRest follows a refusal that takes a person, or a delete, to mend.
	refusalRest    = 5 * time.Minute
	tokenRest      = time.Minute
	firstStartRest = 30 * time.Second
	maxStartRest   = 5 * time.Minute
)

// rest closes a gate for a time.
type rest struct {
	reason  status.Reason
	message string
	until   time.Time
}

// sharedRests reach beyond one pool.
type sharedRests struct {
	stock map[config.Offering]rest
	// quota is keyed by CPU class, and by "" for a quota that covers every server.
	quota map[hcloud.CPUType]rest
	token rest
}

func newSharedRests() sharedRests {
	return sharedRests{stock: map[config.Offering]rest{}, quota: map[hcloud.CPUType]rest{}}
}

func closed(reason status.Reason, message string) status.Gate {
	return status.Gate{Reason: reason, Message: message}
}

// longest returns the gate of the rest that ends last, if any has not ended.
func longest(now time.Time, rests ...rest) (status.Gate, bool) {
	r := slices.MaxFunc(rests, func(a, b rest) int { return a.until.Compare(b.until) })
	return status.Gate{Reason: r.reason, Message: r.message, Until: r.until}, r.until.After(now)
}

// refusal reports why a create of this group would be refused now.
func (g *NodeGroup) refusal(now time.Time) (status.Gate, bool) {
	p, shared := g.pool, &g.m.rests
	switch {
	case p.removed:
		return closed(status.Unlisted, "the pool is no longer in the configuration"), true
	case g.unlisted():
		return closed(status.Unlisted, "the pool no longer lists this type and location"), true
	case p.unusable != "":
		return closed(status.Config, p.unusable), true
	case g.unusable != "":
		return closed(status.Config, g.unusable), true
	case !p.listed:
		return closed(status.NoListing, "the pool's servers have not been listed yet"), true
	}
	var cores rest
	if t := g.m.serverType(g.offering); t != nil {
		cores = shared.quota[t.CPUType]
	}
	return longest(now, shared.token, shared.quota[""], cores, shared.stock[g.offering], p.full, g.refused)
}

// ownGate is the group's gate, leaving the other offerings of its pool aside.
func (g *NodeGroup) ownGate(now time.Time) status.Gate {
	p := g.pool
	if gate, refused := g.refusal(now); refused {
		return gate
	}
	if gate, resting := longest(now, p.stall.rest, g.failedStart); resting {
		return gate
	}

	var gate status.Gate
	busy := func(s *server) bool { return s.onItsWay(now) }
	switch {
	case p.faulty != "" && !p.proven:
		gate = closed(status.UserData, "one server at a time until one joins: "+p.faulty)
		busy = (*server).current
	case p.stall.strikes > 0:
		gate = closed(status.NotJoining, "one server as a probe: "+p.stall.message)
	case g.startFailures > 0 && p.phase == status.Unhealthy:
		gate = closed(status.StartFailed, "one server as a probe: "+g.failedStart.message)
	default:
		return status.Gate{Headroom: p.room()}
	}
	if !p.awaits(busy) {
		gate.Headroom = min(1, p.room())
	}
	return gate
}

// gate is the one way in which a group says "not now": the autoscaler is told
// a maximum of the target plus this headroom.
func (g *NodeGroup) gate(now time.Time) status.Gate {
	gate := g.ownGate(now)
	if gate.Headroom > 0 {
		if better := g.heldBackBy(now); better != nil {
			return closed(status.Fallback, better.id+" is preferred and has room")
		}
	}
	return gate
}

// closeGate rests all that the failure of s says something about.
func (m *manager) closeGate(s *server, f failure, now time.Time) {
	g, message := s.group, f.err.Error()
	switch f.reason { //nolint:exhaustive // The other reasons are those of a failed start.
	case status.OutOfStock:
		m.rests.stock[s.offering] = rest{f.reason, message, now.Add(stockRest)}
		m.renewCatalogBy(now.Add(stockRest))
	case status.Quota:
		m.rests.quota[f.cores] = rest{f.reason, message, now.Add(refusalRest)}
	case status.Token:
		m.rests.token = rest{f.reason, message, now.Add(tokenRest)}
	case status.Full:
		s.pool.full = rest{f.reason, message, now.Add(refusalRest)}
	case status.Config:
		if s.current() {
			g.refused = rest{f.reason, message, now.Add(refusalRest)}
		}
	}
	if s.id == 0 && f.reason != status.APIError {
		return
	}
	// Servers that were asked for together fail together, and count once.
	if g.startFailures == 0 || s.cohort.After(g.lastFailedAt) {
		g.startFailures++
	}
	g.lastFailedAt = now
	g.failedStart = rest{f.reason, message, now.Add(api.Doubling(firstStartRest, maxStartRest, g.startFailures))}
}

// reopenAfterDelete ends the rests that one server fewer may have mended.
func (m *manager) reopenAfterDelete(s *server) {
	clear(m.rests.quota)
	// A failed server may never have had its place in the subnet.
	if !s.failed {
		for _, p := range m.pools {
			p.full = rest{}
		}
	}
}

func (m *manager) logGate(g *NodeGroup, now time.Time) {
	gate := g.ownGate(now)
	if gate.Reason == g.loggedGate {
		return
	}
	g.loggedGate = gate.Reason
	switch {
	case gate.Reason == "":
		m.log.Info("Gate opened", "pool", g.pool.name, "group", g.id)
	case gate.Until.IsZero():
		m.log.Info("Gate limits the group", "pool", g.pool.name, "group", g.id, "reason", gate.Reason, "cause", gate.Message)
	default:
		m.log.Info("Gate closed", "pool", g.pool.name, "group", g.id, "reason", gate.Reason, "cause", gate.Message, "for", brief(gate.Until.Sub(now)))
	}
}

// gateError is a create that was not sent because the gate was closed.
type gateError status.Gate

func (e gateError) Error() string { return fmt.Sprintf("%s: %s", e.Reason, e.Message) }

func brief(d time.Duration) string { return d.Round(time.Second).String() }
