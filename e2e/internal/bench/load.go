package bench

import (
	"fmt"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/cluster"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// The scenarios in which nothing goes wrong.

func scaleUp(pods int) func(*trial) string {
	return func(t *trial) string {
		t.begin(pods)
		placement := t.placement(patience)
		// A provider may still be polling when the last pod is placed.
		t.sleep(5 * time.Second)
		return t.requestsPer(pods) + "; " + placement
	}
}

func scaleDown(t *trial) string {
	t.begin(200)
	t.must("200 nodes", 2*patience, t.allPlaced)
	t.sleep(settle)
	servers := len(t.Servers(""))
	t.deploy(cluster.AnyPool, 0)
	t.must("an empty pool", 15*time.Minute, func() bool { return len(t.Servers("")) == 0 })
	took := time.Since(t.arrived)
	t.sleep(settle)
	return t.requestsPer(servers) + "; gone after " + seconds(took)
}

func idle(t *trial) string {
	const window = 15 * time.Minute
	for len(t.Cloud.Servers()) < 500 && t.ctx.Err() == nil {
		spec := sim.ServerSpec{Age: time.Hour}
		if len(t.Cloud.Servers()) >= 400 {
			spec.Labels = map[string]string{model.PoolLabel: "a"}
		}
		_, err := t.Cloud.AddServer(spec)
		t.check(err)
	}
	t.deploy(cluster.AnyPool, 100)
	t.must("100 nodes", patience, t.allPlaced)
	t.start()
	t.sleep(30 * time.Second)
	t.Cloud.ResetRequests()
	t.sleep(window)
	n := t.Cloud.Counts().Total()
	return fmt.Sprintf("%d requests an hour", n*int(time.Hour/window))
}

func slowPool(t *trial) string {
	t.Cloud.SetFate(sim.First(10, "a-", sim.Fate{BootTime: 90 * time.Second}))
	t.start()
	t.deploy("a", 10)
	t.firstCreate("a")
	t.sleep(5 * time.Second)
	t.deploy("b", 10)
	return "b's first create after " + seconds(t.firstCreate("b").Sub(t.arrived))
}

func price(t *trial) string {
	t.check(t.RunAutoscaler(t.ctx, t.autoscaler))
	t.deploy(cluster.AnyPool, 10)
	t.await(patience, func() bool { return t.Exits() > 0 || t.allPlaced() })
	if t.Exits() > 0 {
		return "exits at start"
	}
	return fmt.Sprintf("buys %d cx23; buys %d cpx22", len(t.Bought("a")), len(t.Bought("d")))
}
