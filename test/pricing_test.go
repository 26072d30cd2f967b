package test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

func TestPricesIncludeTheAddress(t *testing.T) {
	for ipv4, address := range map[string]float64{"true": 0.0008, "false": 0} {
		harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
			w.Env["HCLOUD_PUBLIC_IPV4"] = ipv4
			w.Start()
			start := time.Now()
			end := start.Add(2 * time.Hour)
			for id, hourly := range map[string]float64{"a": 0.0088, "b": 0.0312} {
				price, err := w.Provider.NodePrice(&corev1.Node{ObjectMeta: w.Template(id).ObjectMeta}, start, end)
				w.NoError(err)
				w.InDelta(2*(hourly+address), price, 1e-9)
			}
			_, err := w.Provider.NodePrice(&corev1.Node{}, start, end)
			w.ErrorContains(err, "no price")

			half := corev1.Container{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
				corev1.ResourceCPU: resource.MustParse("1"), corev1.ResourceMemory: resource.MustParse("2Gi"),
			}}}
			price, err := w.Provider.PodPrice(&corev1.Pod{Spec: corev1.PodSpec{
				InitContainers: []corev1.Container{half}, Containers: []corev1.Container{half, half},
			}}, start, end)
			w.NoError(err)
			w.InDelta(2*(0.0088+address), price, 1e-9, "a pod as large as the cheapest server costs as much")

			w.Grow("b", 3)
			w.InDelta(3*(0.0312+address), w.Pool("b").HourlyCost, 1e-9)
			w.InDelta(3*(0.0312+address), w.Metric("hcloud_autoscaler_pool_hourly_cost", "b"), 1e-9)
			w.Equal("EUR", w.Status().Currency)
		}, twoPools...)
	}
}
