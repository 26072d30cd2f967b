package bench

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/cluster"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// The scenarios in which something breaks.

func someFail(t *trial) string {
	t.Cloud.SetFate(sim.First(3, "a-", sim.Fate{Fail: sim.CommandStart}))
	return partialBatch(t)
}

func lostReplies(t *trial) string {
	for _, f := range []sim.Fault{{Drop: true}, {Refusal: sim.ProxyError}, {Refusal: sim.Timeout}} {
		// The rules spoil the second, third and fourth create.
		f.Route, f.Applied, f.Skip, f.Count = sim.CreateServer, true, 1, 1
		t.Cloud.Inject(f)
	}
	t.begin(10)
	return damage(t)
}

func killed(t *trial) string {
	t.begin(10)
	t.sleep(time.Until(t.firstCreate("a").Add(5 * time.Second)))
	if t.ctx.Err() == nil {
		t.KillProvider()
	}
	return damage(t)
}

func damage(t *trial) string {
	placement := t.placement(patience)
	t.watch()
	return fmt.Sprintf("%d servers too many; %d healthy servers deleted; %d without a Node; %s",
		t.surplus(), t.HealthyDeleted(), len(t.Servers(""))-t.Nodes(), placement)
}

func deletesRefused(t *trial) string {
	var workAgain atomic.Pointer[time.Time]
	t.Cloud.Inject(sim.Fault{Route: sim.DeleteServer, Refusal: sim.Unavailable, Match: func(r sim.Request) bool {
		workAgain.CompareAndSwap(nil, new(r.Time.Add(40*time.Second)))
		return r.Time.Before(*workAgain.Load())
	}})
	t.Cloud.SetFate(sim.First(3, "", sim.Fate{Fail: sim.CommandStart}))
	t.begin(10)
	placement := t.placement(patience)
	if !t.await(patience, func() bool { return t.brokenLeft() == 0 }) || workAgain.Load() == nil {
		return fmt.Sprintf("%d failed servers left after %s; %s", t.brokenLeft(), seconds(patience), placement)
	}
	var last time.Time
	for _, d := range t.Cloud.Deletions() {
		if d.Server.Failed {
			last = d.Time
		}
	}
	return fmt.Sprintf("gone %s after deletes work; %s", seconds(last.Sub(*workAgain.Load())), placement)
}

func stuckCreates(t *trial) string {
	t.Cloud.SetFate(sim.First(3, "", sim.Fate{Hang: sim.CommandCreate}))
	t.begin(10)
	placement := t.placement(patience)
	return fmt.Sprintf("%d stuck servers left; up to %s between loops; %s", t.brokenLeft(), seconds(t.LongestPause()), placement)
}

func apiDown(t *trial) string {
	t.Cloud.SetDown(true)
	t.deploy(cluster.AnyPool, 10)
	t.check(t.RunAutoscaler(t.ctx, t.autoscaler))
	t.sleep(30 * time.Second)
	t.Cloud.SetDown(false)
	placement := t.placement(patience)
	return fmt.Sprintf("%d exits; %s", t.Exits(), placement)
}

func neverJoins(t *trial) string {
	t.begin(10)
	placement := t.placement(17 * time.Minute)
	return fmt.Sprintf("%d servers bought in the first pool; %s", len(t.Bought("a")), placement)
}
