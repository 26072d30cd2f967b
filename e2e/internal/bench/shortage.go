package bench

import (
	"fmt"
	"net/http"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/cluster"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// The scenarios in which stock, quota or requests run out.

func soldOut(t *trial) string {
	for _, location := range []string{"fsn1", "nbg1", "hel1"} {
		t.Cloud.SetStock("cx23", location, 0)
	}
	t.begin(10)
	placement := t.placement(patience)
	return fmt.Sprintf("%d refused creates; %s", len(t.refusedCreates()), placement)
}

func stockEnds(t *trial) string {
	t.Cloud.SetStock("cx23", "fsn1", 7)
	return partialBatch(t)
}

func partialBatch(t *trial) string {
	t.begin(10)
	placement := t.placement(patience)
	t.sleep(settle)
	return fmt.Sprintf("%d servers too many; %s", t.surplus(), placement)
}

func quota(t *trial) string {
	t.Cloud.SetQuota(sim.ServerQuota, len(t.Cloud.Servers())+10)
	t.begin(20)
	t.sleep(2 * time.Minute)
	refused := t.refusedCreates()
	// The first refusal travels back for half of the latency, and an answer to it forth for the other half.
	// Replies that arrive together are read in any order, hence the margin.
	const margin = 100 * time.Millisecond
	late := count(refused, func(r sim.Request) bool { return r.Time.Sub(refused[0].Time) > cluster.WriteLatency+margin })
	return fmt.Sprintf("%d refused creates; %d sent after the first refusal", len(refused), late)
}

func rateLimit(t *trial) string {
	t.start()
	t.Cloud.SetRemaining(sim.MainBucket, 40)
	t.deploy(cluster.AnyPool, 20)
	placement := t.placement(patience)
	t.watch()
	return fmt.Sprintf("%d replies of 429; %d healthy servers deleted; %d pods disrupted; %s",
		t.Cloud.Counts().Status(http.StatusTooManyRequests), t.HealthyDeleted(), t.Disrupted(), placement)
}
