package fleet

import (
	"fmt"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/backoff"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/disrupt"
)

// lateDiscovery is how long after the autoscaler's start a listing may still bring booting servers to light.
const lateDiscovery = time.Minute

// AutoscalerStarted records that a new process of the autoscaler is calling, which has asked for no server yet.
func (f *Fleet) AutoscalerStarted(now time.Time) {
	f.startedAt, f.readopting, f.asked = now, true, false
	f.nodes.ForgetLoops()
	f.backoffs.NoteAll(backoff.AutoscalerStarted)
	for _, p := range f.pools {
		for _, s := range p.pending {
			if s.Visibility == server.Announced && !s.overdue(now) {
				s.Visibility = server.Unannounced
				s.place(s.group)
			}
		}
	}
}

// firstVisibility is that of a server which a listing has brought to light.
func (v *View) firstVisibility(s *Server, now time.Time) server.Visibility {
	switch {
	case s.Replaces != 0 && s.Age(now) < disrupt.Allowance(&s.pool.Pool):
		return server.Successor
	case v.readopting && now.Sub(v.startedAt) < lateDiscovery && !s.HadNode() && s.Phase().Pending() && !s.overdue(now):
		return server.Unannounced
	}
	return server.Announced
}

// adoptable returns the hidden servers that a scale-up takes in place of buying. Waiting
// pods come before a replacement, so those include a successor that is not late, within the pool's maximum.
func (g *Group) adoptable(now time.Time) serverSet {
	if len(g.successors) == 0 || g.pool.Room() < 0 {
		return g.unannounced
	}
	onTime := slices.DeleteFunc(slices.Clone(g.successors), func(s *Server) bool { return !s.Phase().Pending() || s.Waited(now) > g.pool.LatestBoot+time.Minute })
	return slices.Concat(g.unannounced, onTime)
}

// adopt announces up to n servers of the group, and returns how many.
func (f *Fleet) adopt(g *Group, n int, now time.Time) int {
	servers := g.adoptable(now)
	servers = slices.Clone(servers[:min(n, len(servers))])
	for _, s := range servers {
		s.Visibility, s.Optional = server.Announced, false
		s.place(g)
	}
	if len(servers) > 0 {
		f.emit(Notice{Topic: notice.Adopted, Pool: g.pool.Spec.Name, Group: g.ID, Detail: fmt.Sprint(len(servers))})
	}
	return len(servers)
}

// awaitingAdoption returns a group whose booting servers a new autoscaler must adopt
// before g may grow, or nil. Its expander might otherwise buy elsewhere what is already booting.
func (v *View) awaitingAdoption(g *Group) *Group {
	if !v.readopting || len(g.unannounced) > 0 {
		return nil
	}
	for _, p := range v.pools {
		if at := slices.IndexFunc(p.pending, func(s *Server) bool { return s.Visibility == server.Unannounced }); at >= 0 && !p.removed {
			return p.pending[at].group
		}
	}
	return nil
}
