package fleet

import (
	"iter"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/disrupt"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/health"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/ownership"
)

// defaultReadyTimeout serves a pool that is known only from its servers.
const defaultReadyTimeout = 10 * time.Minute

// pool is one pool. Its minimum and maximum hold for the sum of its groups.
type pool struct {
	offering.Pool
	// removed marks a pool that is not in the configuration, kept to report its servers.
	removed bool
	// listed is false until a listing has covered the pool.
	listed bool

	// groups holds one group for each offer, in their order, and then those that can only shrink.
	groups []*Group
	// named is the offering whose group has the pool's own name as its id, if any.
	named model.Offering
	// regroup is set when a server may be in the wrong group.
	regroup bool
	// setAside numbers the groups for overdue servers.
	setAside int
	turn     offering.Turn

	pending, unclaimed serverSet
	queue              disrupt.Queue
	// scheduled is the minimum of the schedule now.
	scheduled int
	// refilling lasts from the removal of a dead node until the pool is back at its minimum.
	refilling bool

	// revision counts the changes of the template, and formerLabels holds the keys that it once had.
	revision     int
	formerLabels []string
	// corrected is set in the loop that corrects the template. Autoscaler 1.34 has read it by then.
	corrected bool
}

// servers yields all that count against the pool's maximum.
func (p *pool) servers() iter.Seq[*Server] {
	return func(yield func(*Server) bool) {
		for _, g := range p.groups {
			for _, set := range [...]serverSet{g.members, g.unannounced, g.successors, g.leaving} {
				for _, s := range set {
					if !yield(s) {
						return
					}
				}
			}
		}
	}
}

// size counts the servers that are, or are expected to become, working nodes. A successor counts once its old node does not.
func (p *pool) size() (n int) {
	for _, g := range p.groups {
		if !g.overdue {
			n += g.Target() + len(g.unannounced)
		}
	}
	return n
}

// occupied also counts successors, and the servers that have left the target and are still billed.
func (p *pool) occupied() (n int) {
	for _, g := range p.groups {
		n += g.occupied()
	}
	return n
}

// minimum is the size below which the pool does not shrink now.
func (p *pool) minimum() int { return max(p.Spec.MinSize, p.scheduled) }

// The next five methods make the pool an offering.Servers.

func (p *pool) Room() int      { return p.Spec.MaxSize - p.occupied() }
func (p *pool) Shortfall() int { return p.minimum() - p.size() }

func (p *pool) In(location string) (n int) {
	for _, g := range p.groups {
		if g.offering.Location == location && !g.overdue {
			n += len(g.members) + len(g.unannounced)
		}
	}
	return n
}

func (p *pool) Cores() (n int) {
	for s := range p.servers() {
		if t := p.Project.Catalog.Type(s.Offering); t != nil && s.Phase() == server.Ready {
			n += t.Cores
		}
	}
	return n
}

func (p *pool) Pending() iter.Seq[*server.Server] {
	return func(yield func(*server.Server) bool) {
		for _, s := range p.pending {
			if !yield(&s.Server) {
				return
			}
		}
	}
}

func (p *pool) groupOf(o *offering.Offer) *Group { return p.groups[slices.Index(p.Offers, o)] }

// newPool returns a pool that counts as removed until it is configured.
func (f *Fleet) newPool(name string, now time.Time) *pool {
	p := &pool{removed: true, revision: 1}
	p.Pool = offering.Pool{
		Project: f.project, Servers: p, Spec: model.Pool{Name: name, ReadyTimeout: defaultReadyTimeout},
		Health: health.Pool{Phase: status.Ready, Since: now},
	}
	f.byPool[name] = p
	f.noteUsable(p, now)
	return p
}

// noteUsable closes a pool whose servers are not all known, or that has left the configuration.
func (f *Fleet) noteUsable(p *pool, now time.Time) {
	p.Unusable = offering.Limit{}
	if p.removed {
		p.Unusable = offering.Closed(status.Unlisted, "the pool is no longer in the configuration")
	} else if !p.listed {
		p.Unusable = offering.Closed(status.NoListing, "the pool's servers have not been listed yet")
	} else if s := f.awaitingIdentity(p, now); s != nil {
		p.Unusable = offering.Closed(status.NoListing, "server "+s.Name+" may belong to this cluster, but the cluster's identity cannot be read from Kubernetes")
	}
}

// dropEmptyPools forgets the removed pools that have nothing left to report.
func (f *Fleet) dropEmptyPools() {
	f.pools = slices.DeleteFunc(f.pools, func(p *pool) bool {
		if !p.removed || p.occupied() > 0 || slices.ContainsFunc(p.unclaimed, func(s *Server) bool { return ownership.WhyNot(f.identity, &s.Server.Server) != "" }) {
			return false
		}
		for _, s := range p.unclaimed {
			f.unname(s)
			delete(f.byID, s.ID)
		}
		for _, g := range p.groups {
			g.dropped = true
		}
		delete(f.byPool, p.Spec.Name)
		if len(p.Offers) > 0 {
			f.emit(Notice{Topic: notice.PoolDropped, Pool: p.Spec.Name})
		}
		return true
	})
}

func (v *View) offeringPools() []*offering.Pool {
	pools := make([]*offering.Pool, len(v.pools))
	for i, p := range v.pools {
		pools[i] = &p.Pool
	}
	return pools
}
