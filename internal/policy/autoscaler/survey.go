package autoscaler

import "time"

const (
	// probeAfter is two default scan intervals, less a little.
	probeAfter = 19 * time.Second
	// longestProbe, in loops, bounds how long ordinary pods are kept waiting.
	longestProbe = 8
)

// Demand is what a watch shows of the pods that cannot be scheduled.
type Demand struct {
	Watched bool
	// Waiting counts them now.
	Waiting int
	// Arrivals counts them since the start.
	Arrivals int
	// Oldest and Newest are what Arrivals was when the first and the last of them came. They are 0 if none waits.
	Oldest, Newest int
	// Mixed means that they may not all need the same offering.
	Mixed bool
	// Spread means that some must be spread over zones, for which the autoscaler asks in several rounds.
	Spread bool
}

// AnyFrom reports whether a pod still waits that had come when Arrivals had that value.
func (d Demand) AnyFrom(arrivals int) bool { return d.Waiting > 0 && d.Oldest <= arrivals }

// AllFrom reports whether pods wait, and all had come when Arrivals had that value.
func (d Demand) AllFrom(arrivals int) bool { return d.Waiting > 0 && d.Newest <= arrivals }

// Survey decides when the autoscaler is shown every offering of a pool, and not
// only the best. It is the judge of what fits: after a loop in which pods waited
// and it asked for nothing, the best offerings are of no use to them.
//
// Under a stream of ordinary pods no loop is like that. A probe then reports
// placeholder servers for a few loops, on which the autoscaler plans those pods.
type Survey struct {
	// Wide is true while every offering is shown.
	Wide bool
	// probeLoops counts the loops of the present probe.
	probeLoops int
	// settledAt is when every waiting pod was last known to fit nothing.
	settledAt time.Time
	// hopeless is true if some were waiting then.
	hopeless bool
	arrivals int
}

// Next plans a loop from the last one. narrowed says that the last one showed a
// pool's offerings only up to one that the autoscaler had asked for.
func (s *Survey) Next(last Loop, narrowed bool, demand Demand, now time.Time) {
	newPods := demand.Arrivals != s.arrivals
	s.arrivals = demand.Arrivals
	settled := s.settledAt.IsZero() || s.probeLoops >= longestProbe
	switch {
	case last.Bought:
		s.Wide, s.hopeless = s.probeLoops > 0, false
	case last.Asked, last.Tried && narrowed:
		s.Wide = false
	case !last.Tried:
		s.Wide, s.hopeless, settled = false, false, true
	case s.Wide:
		// Only a watch can close it again before a new pod is taken to a fallback.
		s.Wide, s.hopeless, settled = demand.Watched && !newPods, true, true
	default:
		s.Wide = s.probeLoops > 0 || (!newPods && (demand.Watched || !s.hopeless))
	}

	switch {
	case settled:
		s.settledAt, s.probeLoops = now, 0
	case s.probeLoops > 0:
		s.probeLoops++
	case now.Sub(s.settledAt) >= probeAfter && (demand.Mixed || !demand.Watched) && !narrowed:
		s.Wide, s.probeLoops = true, 1
	}
}

// Placeholders is how many servers a probe adds to the target of a group that has so many
// on their way. They grow with each loop, as the pods that wait for the probe do.
func Placeholders(before, pending int) int {
	const fewest = 10
	if before+pending == 0 {
		return 0
	}
	return before + max(fewest, 2*pending)
}

// Probing reports whether a probe is under way.
func (s *Survey) Probing() bool { return s.probeLoops > 0 }
