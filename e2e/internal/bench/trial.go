package bench

import (
	"context"
	"fmt"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/cluster"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

const (
	// patience is how long a scenario waits for its pods, and watches for late damage.
	patience = 3 * time.Minute
	// settle is time for one more scan, in which a surplus server could still be bought.
	settle = 15 * time.Second
)

// trial is one scenario under one autoscaler. The first error voids its
// result and cuts every later wait short, so that scenarios read straight.
type trial struct {
	*cluster.Cluster
	ctx        context.Context
	fail       context.CancelCauseFunc
	autoscaler cluster.Autoscaler

	// The latest pods to arrive.
	pool    string
	pods    int
	arrived time.Time
}

func (t *trial) check(err error) {
	if err != nil {
		t.fail(err)
	}
}

// start runs the autoscaler until it has finished a loop.
func (t *trial) start() {
	t.check(t.RunAutoscaler(t.ctx, t.autoscaler))
	t.check(t.AwaitAutoscaler(t.ctx))
}

func (t *trial) deploy(pool string, pods int) {
	t.Cloud.ResetRequests()
	t.pool, t.pods, t.arrived = pool, pods, time.Now()
	t.check(t.Deploy(t.ctx, pool, pods))
}

// begin is how most scenarios open: pods arrive at a running autoscaler.
func (t *trial) begin(pods int) {
	t.start()
	t.deploy(cluster.AnyPool, pods)
}

// await waits until limit after the pods' arrival at most.
func (t *trial) await(limit time.Duration, done func() bool) bool {
	return cluster.Await(t.ctx, time.Until(t.arrived.Add(limit)), done)
}

// must is await for a step without which the scenario means nothing.
func (t *trial) must(what string, limit time.Duration, done func() bool) {
	if !t.await(limit, done) {
		t.fail(fmt.Errorf("waited %s in vain for %s", limit, what))
	}
}

func (t *trial) sleep(d time.Duration) { cluster.Sleep(t.ctx, d) }

// watch lets the cluster run until patience after the pods' arrival.
func (t *trial) watch() { t.sleep(time.Until(t.arrived.Add(patience))) }

func (t *trial) allPlaced() bool { return t.Placed(t.pool) == t.pods }

// placement waits for the pods and says how it went.
func (t *trial) placement(limit time.Duration) string {
	if t.await(limit, t.allPlaced) {
		return "placed after " + seconds(time.Since(t.arrived))
	}
	return text.Count(t.pods-t.Placed(t.pool), "pod") + " never placed"
}

func (t *trial) firstCreate(pool string) time.Time {
	t.must("a create", 2*patience, func() bool { return len(t.Bought(pool)) > 0 })
	if bought := t.Bought(pool); len(bought) > 0 {
		return bought[0].Created
	}
	return time.Time{}
}

func broken(s sim.Server) bool { return s.Failed || s.Stuck }

func count[T any](items []T, match func(T) bool) (n int) {
	for _, item := range items {
		if match(item) {
			n++
		}
	}
	return n
}

// surplus counts the sound servers that were bought beyond one for each pod.
func (t *trial) surplus() int {
	bought := t.Bought("")
	return max(0, len(bought)-count(bought, broken)-t.pods)
}

func (t *trial) brokenLeft() int { return count(t.Servers(""), broken) }

func (t *trial) refusedCreates() (refused []sim.Request) {
	for _, r := range t.Cloud.Requests() {
		if r.Route == sim.CreateServer && !r.Applied {
			refused = append(refused, r)
		}
	}
	return refused
}

func (t *trial) requestsPer(servers int) string {
	return fmt.Sprintf("%.2f requests a server", float64(t.Cloud.Counts().Total())/float64(servers))
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.0f s", d.Seconds()) }
