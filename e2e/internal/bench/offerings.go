package bench

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/cluster"
)

// The scenarios in which it matters what is bought.

var withFallbacks = []cluster.Pool{{Name: "a", Fallbacks: []cluster.Offering{{ServerType: "cx43"}, {Location: "nbg1"}, {Location: "hel1"}}}}

func shaped(pods int, shape func(*corev1.PodTemplateSpec)) func(*trial) string {
	return func(t *trial) string {
		t.start()
		t.pool, t.pods, t.arrived = "shaped", pods, time.Now()
		t.check(t.DeployAs(t.ctx, t.pool, pods, shape))
		return t.placement(patience)
	}
}

func firstCreate(t *trial) string {
	t.begin(10)
	return fmt.Sprintf("%.1f s", t.firstCreate("").Sub(t.arrived).Seconds())
}

func autoscalerKilled(t *trial) string {
	t.begin(10)
	t.must("10 servers", patience, func() bool { return len(t.Bought("")) >= 10 })
	t.sleep(3 * time.Second)
	t.KillAutoscaler()
	t.placement(patience)
	t.sleep(settle)
	return fmt.Sprintf("%d servers too many", t.surplus())
}
