package harness

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
)

// newPodDelay is the age that one pod must have for the autoscaler to scale up.
const newPodDelay = 2 * time.Second

type scaleUpRequest struct {
	increase int
	expires  time.Time
}

type backoff struct {
	until    time.Time
	duration time.Duration
}

// podsToHelp returns the waiting pods that no upcoming node will take, largest first.
func (a *Autoscaler) podsToHelp(views []*view) []*Pod {
	pods := slices.SortedStableFunc(slices.Values(a.Waiting), func(p, q *Pod) int { return cmp.Compare(2*q.Millicores+q.MiB, 2*p.Millicores+p.MiB) })
	if a.Random != nil { // It plans the pods anew in each loop, onto the groups in any order.
		views = slices.Clone(views)
		a.Random.Shuffle(len(views), func(i, j int) { views[i], views[j] = views[j], views[i] })
	}
	a.planned = a.layout()
	for _, v := range views {
		if upcoming := a.upcoming(v); upcoming > 0 && a.Templates[v.ID()] != nil {
			a.planned, _, pods = a.pack(pods, v, upcoming)
		}
	}
	return pods
}

// upcoming counts a group's nodes that are on their way, but only while this process waits for them.
func (a *Autoscaler) upcoming(v *view) int {
	if _, open := a.requests[v.ID()]; !open || a.backedOff(v) {
		return 0
	}
	return max(0, v.target-len(v.nodes))
}

// roomInCluster is how many more nodes MaxNodesTotal allows.
func (a *Autoscaler) roomInCluster(views []*view) int {
	if a.MaxNodesTotal == 0 {
		return math.MaxInt
	}
	total := 1 + len(a.hosts)
	for _, v := range views {
		total += a.upcoming(v)
	}
	return a.MaxNodesTotal - total
}

// pack fills up to limit new nodes of a group, one after the other, and returns the planned nodes with them.
func (a *Autoscaler) pack(pods []*Pod, v *view, limit int) (grown layout, placed, left []*Pod) {
	var empty space
	empty.describe(a.Templates[v.ID()])
	for i := range a.daemons {
		empty.take(&a.daemons[i], 1)
	}
	grown, left = slices.Clone(a.planned), slices.Clone(pods)
	for range limit {
		node := empty.clone()
		node.name = fmt.Sprint("planned-", len(grown))
		with := append(grown, node) //nolint:gocritic // The node is kept only if a pod fits it.
		left = slices.DeleteFunc(left, func(p *Pod) bool {
			fits := with.fits(node, p)
			if fits {
				node.add(p)
			}
			return fits
		})
		if len(node.pods) == 0 {
			break
		}
		grown, placed = with, append(placed, node.pods...)
	}
	return grown, placed, left
}

func (a *Autoscaler) scaleUp(views []*view, pods []*Pod) {
	allowed := a.roomInCluster(views)
	if allowed <= 0 {
		return
	}
	var options []hetzner.ExpansionOption
	for _, v := range views {
		if a.backedOff(v) || a.Templates[v.ID()] == nil {
			continue
		}
		room := v.max - v.TargetSize()
		if room <= 0 {
			continue
		}
		a.options(v)
		if grown, placed, _ := a.pack(pods, v, room); len(placed) > 0 {
			option := hetzner.ExpansionOption{Group: v.ID(), Nodes: len(grown) - len(a.planned)}
			for _, p := range placed {
				option.Pods = append(option.Pods, p.Object())
			}
			options = append(options, option)
		}
	}
	if len(options) == 0 {
		return
	}
	if a.Expander {
		best := a.Provider.BestOptions(options)
		options = slices.DeleteFunc(options, func(o hetzner.ExpansionOption) bool { return !slices.Contains(best, o.Group) })
	}
	chosen := options[0]
	if a.Random != nil {
		chosen = options[a.Random.IntN(len(options))]
	}
	a.increase(views[slices.IndexFunc(views, func(v *view) bool { return v.ID() == chosen.Group })], min(chosen.Nodes, allowed))
}

func (a *Autoscaler) increase(v *view, delta int) {
	a.Ordered += delta
	err := v.IncreaseSize(context.Background(), delta)
	a.Note(fmt.Sprintf("autoscaler: increase %s by %d: %v", v.ID(), delta, err))
	if err != nil {
		a.backOff(v)
		return
	}
	a.scaledUpAt = time.Now()
	a.requests[v.ID()] = scaleUpRequest{a.requests[v.ID()].increase + delta, time.Now().Add(a.ProvisionTime)}
}

func (a *Autoscaler) handleFailures(v *view) {
	switch request, open := a.requests[v.ID()]; {
	case open && v.target <= len(v.nodes):
		delete(a.requests, v.ID())
	case open && time.Now().After(request.expires):
		delete(a.requests, v.ID())
		// The request of servers that never join ends with their deletion, and costs no back-off.
		if !slices.ContainsFunc(v.instances, a.longUnregistered) {
			a.backOff(v)
			a.NoError(v.DecreaseTargetSize(-request.increase))
		}
	}
	for _, instance := range v.instances {
		registered := slices.Contains(v.registered, instance.ID)
		switch {
		case instance.Error != nil:
			a.False(registered, "%s has a Node and is reported as failed", instance.ID)
			if _, open := a.requests[v.ID()]; open {
				a.backOff(v)
			}
			a.NoError(a.DeleteNodes(v.NodeGroup, FakeNode(instance.ID, "create-error")))
			v.target--
		case registered || instance.State == hetzner.InstanceDeleting:
			delete(a.unregistered, instance.ID)
		case a.unregistered[instance.ID].IsZero():
			a.unregistered[instance.ID] = time.Now()
		case a.longUnregistered(instance):
			node := FakeNode(instance.ID, "unregistered")
			if g := a.Provider.NodeGroupForNode(node); g != nil {
				_ = a.DeleteNodes(g, node) // The autoscaler only logs a refusal.
			}
		}
	}
}

func (a *Autoscaler) longUnregistered(instance hetzner.Instance) bool {
	since, ok := a.unregistered[instance.ID]
	return ok && time.Since(since) >= a.ProvisionTime-ScanInterval
}

func (a *Autoscaler) backedOff(v *view) bool { return time.Now().Before(a.Backoffs[v.ID()].until) }

func (a *Autoscaler) backOff(v *view) {
	b := a.Backoffs[v.ID()]
	if !a.backedOff(v) {
		b.duration = min(max(2*b.duration, 5*time.Minute), 30*time.Minute)
	}
	b.until = time.Now().Add(b.duration)
	a.Backoffs[v.ID()] = b
}
