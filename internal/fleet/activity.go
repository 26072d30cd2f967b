package fleet

import (
	"maps"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/schedule"
)

// mode says whether the provider is at work.
type mode uint8

const (
	// standby lists nothing and buys nothing.
	standby mode = iota
	// loading awaits a fresh listing, and then the catalog.
	loading
	active
)

type activity struct {
	mode mode
	// activatedAt is when the latest loading began, and listedAt when the latest good listing did.
	activatedAt, listedAt time.Time
	listProblem           string
	// listEverything makes the next listing look beyond the known pools.
	listEverything bool
	// doubted holds the ids of the servers that must be read to know whether they exist.
	doubted []int64
}

// Active reports whether reads tell the truth.
func (v *View) Active() bool { return v.mode == active }

// Standby reports whether periodic work should rest.
func (v *View) Standby() bool { return v.mode == standby }

// ListProblem says why the latest listing failed.
func (v *View) ListProblem() string { return v.listProblem }

// Called records any call of the autoscaler, and wakes a standby.
func (f *Fleet) Called(now time.Time) {
	if f.caller.Called(now) {
		f.nodes.ForgetLoops()
	}
	if f.mode == standby {
		f.load(now)
	}
}

// LoopCalled is Called before a loop. Another replica may have bought and
// deleted servers while the autoscaler was away, so they are then listed first.
func (f *Fleet) LoopCalled(now time.Time) {
	f.Called(now)
	if f.mode == active && f.caller.AwaySince(f.activatedAt) {
		f.load(now)
	}
}

func (f *Fleet) load(now time.Time) {
	f.mode, f.activatedAt, f.listEverything = loading, now, true
	f.emit(Notice{Topic: notice.Activated})
	for _, p := range f.pools {
		p.Health.WaitingSince = time.Time{} // Another replica may have met the demand.
		p.queue.Forget()
	}
	for _, job := range []Job{ListServers, ReadCluster, Tick} {
		f.emit(Run{Job: job})
	}
	if slices.ContainsFunc(f.pools, func(p *pool) bool { return p.Spec.AutoPlacement }) {
		f.emit(Run{Job: TidyGroups, After: tidyAfter})
	}
}

// Block records that the autoscaler waits for an answer, and so is silent.
func (f *Fleet) Block() { f.caller.Block() }

// Unblock ends that.
func (f *Fleet) Unblock(now time.Time) { f.caller.Unblock(now) }

// Left records that the autoscaler has closed its connection.
func (f *Fleet) Left(now time.Time) {
	f.caller.Left()
	f.Tick(now)
}

// BeginLoop is the only place where groups go away or change their ids, and where
// nodes are held, so that one loop of the autoscaler sees one set of them.
func (f *Fleet) BeginLoop(now time.Time) {
	f.readopting = f.readopting && (f.asked || !f.nodes.Looped())
	f.asked, f.awaitingMove = false, nil
	f.nodes.BeginLoop(now)
	clear(f.chosen)
	maps.DeleteFunc(f.groups, func(_ string, g *Group) bool { return g.dropped })
	for _, p := range f.pools {
		p.corrected, p.scheduled = false, schedule.Minimum(p.Spec.Schedule, now)
		for s := range p.servers() {
			s.drain.BeginLoop(now)
		}
		f.reconcile(p, now)
	}
	f.disrupt(now)
	for _, p := range f.pools {
		f.fillMinimum(p, now)
		f.arrangeGroups(p, now)
	}
	f.dropEmptyPools()
}

// Tick moves all that depends on time, also between the autoscaler's loops.
func (f *Fleet) Tick(now time.Time) {
	if !f.caller.Calling(now) {
		for _, s := range f.queued() {
			f.cancel(s, "the autoscaler is not calling", now)
		}
	}
	if f.mode != standby && f.caller.Gone(now) {
		f.mode, f.listProblem = standby, ""
		f.emit(Notice{Topic: notice.StandingBy})
	}
	if f.mode != active {
		return
	}
	f.backoffs.Expire(now)
	f.nodes.Expire()
	for _, p := range f.pools {
		f.reconcile(p, now)
		for s := range p.servers() {
			s.meter.Read(&s.Server, &p.Bill, f.activatedAt, now)
		}
	}
}

// queued returns the orders whose creates have not been sent.
func (v *View) queued() (orders []*Server) {
	for _, p := range v.pools {
		for _, s := range p.pending {
			if s.Phase() == server.Queued {
				orders = append(orders, s)
			}
		}
	}
	return orders
}
