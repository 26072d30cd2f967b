package test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// pauseDelay is how long a pause may take to act: two looks at the file, and then one of the autoscaler's loops.
const pauseDelay = 10*time.Second + harness.ScanInterval + time.Second

// window is open all day, but for the time from closes to opens. Both count from midnight, when a run begins.
type window struct{ closes, opens time.Duration }

// drawWindow returns one that closes during the disturbances or during the roll that follows them.
func drawWindow(r *rand.Rand) window {
	closes := time.Duration(r.IntN(30)) * time.Minute
	return window{closes, closes + time.Duration(5+r.IntN(25))*time.Minute}
}

func (w window) closedAt(t time.Time) bool {
	sinceMidnight := t.Sub(t.Truncate(24 * time.Hour))
	return sinceMidnight >= w.closes && sinceMidnight < w.opens
}

// disruption returns pool a's setting of that name.
func (s scenario) disruption() string {
	if s.window == (window{}) {
		return fmt.Sprintf("{paused: %t}", s.paused)
	}
	clock := func(d time.Duration) string { return time.Time{}.Add(d).Format("15:04") }
	return fmt.Sprintf("{paused: %t, windows: [{from: %q, to: %q}]}", s.paused, clock(s.window.opens), clock(s.window.closes))
}

// pause pauses pool a for a while.
func (c *chaos) pause() string {
	if c.paused {
		return "nothing"
	}
	set := func(paused bool) {
		c.paused = paused
		c.writeConfig(true)
	}
	lasts := c.span(8 * time.Minute)
	set(true)
	c.after(lasts, func() { set(false) })
	return fmt.Sprint("pause for ", lasts)
}

// notePause follows each change of the file. A change puts off the reload of a pause that does not act yet, and a broken file prevents it.
func (c *chaos) notePause() {
	switch {
	case c.pausedAt(time.Now()) && c.paused:
	case c.paused && !c.unreadable:
		c.pausedFrom = time.Now().Add(pauseDelay)
	default:
		c.pausedFrom = time.Time{}
	}
}

func (c *chaos) pausedAt(t time.Time) bool { return !c.pausedFrom.IsZero() && t.After(c.pausedFrom) }

// request asks for the replacement of one of pool a's working nodes.
func (c *chaos) request() string {
	servers := slices.DeleteFunc(c.poolServers(), func(s sim.Server) bool { return poolOf(s) != "a" || !isReady(c.Node(s.ID)) })
	if len(servers) == 0 {
		return "nothing"
	}
	s := pick(c.rand, servers...)
	c.Annotate(s.ID, model.ReplaceAnnotation, "true")
	c.requested[s.ID] = true
	clear(c.moves)
	return "replace " + s.Name
}

// checkEvictionTime: the provider evicts no pod of a paused pool, and outside the pool's window only on request.
func (c *chaos) checkEvictionTime(e harness.Eviction, s sim.Server) {
	if e.By != harness.ByProvider || poolOf(s) != "a" {
		return
	}
	c.False(c.pausedAt(e.Time), "%s was evicted during a pause", e.Pod.Name)
	c.True(!c.window.closedAt(e.Time) || c.requested[s.ID], "%s was evicted outside the window", e.Pod.Name)
}
