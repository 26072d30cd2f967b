package disrupt

import (
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/cost"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/schedule"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

// Paused says why a paused pool loses no node.
const Paused = "the pool is paused (disruption.paused)"

const (
	// autoscalerDrainTakes is how long before a window closes the autoscaler must begin no more drains.
	autoscalerDrainTakes = 3 * time.Minute
	// A replacement is expected to take a boot, usualDrain, and drainPerPod for each of the node's pods.
	usualBoot, usualDrain, drainPerPod = 3 * time.Minute, 5 * time.Minute, 10 * time.Second
)

// windows remembers the state of a pool's windows, which takes a search to find.
type windows struct {
	of         []schedule.Window
	state      schedule.State
	searchedAt time.Time
}

func (w *windows) at(of []schedule.Window, now time.Time) schedule.State {
	const forever = 100 * 365 * 24 * time.Hour
	if len(of) == 0 {
		return schedule.State{Open: true, Until: now.Add(forever)}
	}
	// A week of open windows is only the end of the search, so that search is made anew each hour.
	if !slices.Equal(of, w.of) || !now.Before(w.state.Until) || (w.state.Open && now.Sub(w.searchedAt) > time.Hour) {
		w.of, w.state, w.searchedAt = of, schedule.StateOf(of, now), now
	}
	return w.state
}

// needsWindow is false for the commands that take no running pod away, and for those that the user has asked for.
func (p Proposal) needsWindow() bool { return p.Kind.evicts() && !p.Urgent }

func (p *Pool) replacementTakes(n *Node) time.Duration {
	return max(usualBoot, p.LatestBoot) + usualDrain + time.Duration(n.Load.Pods)*drainPerPod
}

// windowClosesFirst reports whether a saving that waited for the end of the node's paid hour would miss the window, as it then would every day.
func (p *Pool) windowClosesFirst(n *Node, now time.Time) bool {
	return p.window.Until.Before(cost.PaidUntil(n.CreatedAt, now).Add(p.replacementTakes(n)))
}

// awaitedWindow says which window a replacement waits for, or is empty if it can be expected to end within this one.
func (s *step) awaitedWindow(c candidate) string {
	takes := s.replacementTakes(c.Node)
	switch {
	case !c.needsWindow():
	case !s.window.Open:
		return "the window that opens on " + text.Weekly(s.window.Until)
	case s.window.Until.Sub(s.now) < takes:
		return "the next window, since it may take " + text.Duration(takes) + " and this one closes on " + text.Weekly(s.window.Until)
	}
	return ""
}

// heldByUser says why the pool's pause or its windows keep the node from the autoscaler, or is empty.
func (s *step) heldByUser(n *Node) string {
	mayHavePods := n.Load.Pods > 0 || s.doubt != ""
	switch {
	case n.Phase() != server.Ready:
	case s.Spec.Disruption.Paused:
		return Paused
	case n.down() || !mayHavePods:
	case !s.window.Open:
		return "nodes with pods stay until the window that opens on " + text.Weekly(s.window.Until)
	case s.window.Until.Sub(s.now) < autoscalerDrainTakes:
		return "nodes with pods stay until the next window, since this one is about to close"
	}
	return ""
}

// waiting sums up what the pool's pause or its windows hold back, or returns nil.
func (s *step) waiting() *status.Disruption {
	if !s.Spec.Disruption.Paused && s.window.Open {
		return nil
	}
	waiting := &status.Disruption{Paused: s.Spec.Disruption.Paused}
	if !waiting.Paused {
		waiting.NextWindow = s.window.Until
	}
	surplus := s.surplus
	for i := range s.Nodes {
		n := &s.Nodes[i]
		if s.heldByUser(n) == "" {
			continue
		}
		price := s.Project.Catalog.ExactPrice(n.Offering, n.IPv4.IsValid())
		if r := s.queue.records[n.ID]; r.note.Replacement != "" {
			waiting.Replacements++
			waiting.HourlyCost += s.Surcharge(&n.Server.Server, price).Hourly.Float()
		} else if surplus > 0 && s.doubt == "" && n.Load.Utilization(n.Kube.Allocatable) < s.timers.UtilizationThreshold {
			surplus--
			waiting.UnderusedNodes++
			waiting.HourlyCost += price.Hourly.Float()
		}
	}
	return waiting
}
