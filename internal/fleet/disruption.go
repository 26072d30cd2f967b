package fleet

import (
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/deletion"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/disrupt"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
)

// disrupt hands each pool to its queue of commands, and does what that asks.
func (f *Fleet) disrupt(now time.Time) {
	f.disruption.BeginLoop(now)
	totals, obstructions := f.totals(), make([]offering.Obstruction, len(f.pools))
	var shared time.Time
	var stuck offering.Stuck
	for i, p := range f.pools {
		obstructions[i] = p.Obstruction(totals, now)
		if stuck == nil && p.Spec.Replace.Consolidate && !obstructions[i].Own.IsZero() {
			stuck = offering.StuckKinds(f.offeringPools(), totals, now)
		}
		shared = slices.MaxFunc([]time.Time{shared, obstructions[i].Shared}, time.Time.Compare)
	}
	for i, p := range f.pools {
		own := obstructions[i].Own
		snapshot := disrupt.Pool{
			Pool: &p.Pool, Nodes: f.snapshots[:0], Cluster: &f.disruption, Stuck: stuck, Totals: f.totals(),
			Obstructed: !own.IsZero(), RoomNeededAt: slices.MaxFunc([]time.Time{own, shared}, time.Time.Compare), Incomplete: !f.countsAll(p, now),
		}
		for s := range p.servers() {
			snapshot.Nodes = append(snapshot.Nodes, f.snapshot(s))
		}
		f.snapshots = snapshot.Nodes
		f.carryOut(p, p.queue.Step(&snapshot, now), now)
	}
}

func (v *View) snapshot(s *Server) disrupt.Node {
	node, _ := v.nodes.Watched(s.ID)
	return disrupt.Node{Server: &s.Server, Kube: node, Load: v.pods.Load(node.Name), LocalVolume: v.project.LocalVolumes.On(node.Name)}
}

// totals counts the whole cluster with the servers that have no Node yet, if the autoscaler's flags limit it.
func (v *View) totals() (totals autoscaler.Totals) {
	if !v.project.Flags.LimitsTotals() {
		return totals
	}
	totals.Size, totals.Nodes = v.nodes.Capacity()
	for _, s := range v.byName {
		if _, watched := v.nodes.Watched(s.ID); !watched && s.Phase().InTarget() {
			totals.Nodes++
			totals.Size = totals.Plus(v.project.Catalog.Type(s.Offering).Size())
		}
	}
	return totals
}

func (f *Fleet) carryOut(p *pool, actions []disrupt.Action, now time.Time) {
	for _, action := range actions {
		switch a := action.(type) {
		case disrupt.Buy:
			order := f.newOrder(p.groupOf(a.Offer), server.Successor, now)
			order.Replaces, order.AlsoReplaces = a.Replaces, a.AlsoReplaces
			f.buy(order, 1, a.Why)
		case disrupt.Release:
			f.release(f.named(a.Server))
		case disrupt.Delete:
			// The old server leaves the target as the new one enters it, or the autoscaler would buy for an enforced minimum.
			if old := f.byID[a.Server]; f.apply(old, server.Retired, now) {
				old.deletion.Dead, old.deletion.Removal, old.deletion.Because = a.Dead, server.Removal(a.Reason), a.Because
				f.notify(notice.Deleting, old, "drained")
				f.release(f.byID[a.Successor])
				p.refilling = p.refilling || p.size() < p.Spec.MinSize
			}
		case disrupt.Tell:
			f.emit(Notice(a))
		default:
			f.emit(Disrupt{action})
		}
	}
}

// release makes an ordinary server of a successor, which may be nil.
func (f *Fleet) release(s *Server) {
	switch {
	case s == nil:
	case s.HadNode():
		f.show(s, server.Announced)
	default:
		f.show(s, server.Unannounced)
	}
}

// Inspected takes in what is on the Node of a server, and whether its history shows a boot into rescue.
func (f *Fleet) Inspected(id int64, contents disrupt.Contents, rescue bool, err error, now time.Time) {
	if s := f.byID[id]; s != nil {
		s.BootedRescue = s.BootedRescue || rescue
		s.pool.queue.Inspected(&disrupt.Pool{Pool: &s.pool.Pool}, new(f.snapshot(s)), contents, err, now)
	}
}

// Drains reports whether the command's drain is to go on, and whether it may take a step now.
func (v *View) Drains(c *disrupt.Command, now time.Time) (goesOn, mayAct bool) {
	s := v.byID[c.Server]
	goesOn = s != nil && v.mode == active && s.pool.queue.Drains(c)
	return goesOn, goesOn && v.caller.Calling(now) && !v.caller.AwaySince(v.activatedAt) && deletion.KeepsDisk(&s.Server, "") == ""
}

// NextDrainStep judges a fresh read of the command's nodes.
func (f *Fleet) NextDrainStep(c *disrupt.Command, contents disrupt.Contents, now time.Time) disrupt.DrainStep {
	if _, mayAct := f.Drains(c, now); !mayAct {
		return disrupt.DrainStep{Do: disrupt.Pause}
	}
	p := f.byID[c.Server].pool
	step, actions := p.queue.NextStep(c, f.project, contents, now)
	f.carryOut(p, actions, now)
	return step
}

// Tell reports news of a server, if it is still known.
func (f *Fleet) Tell(topic notice.Topic, id int64, detail string) {
	if s := f.byID[id]; s != nil {
		f.notify(topic, s, detail)
	}
}
