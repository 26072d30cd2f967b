package hetzner_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/sim"
)

func TestPricesIncludeTheAddress(t *testing.T) {
	for ipv4, address := range map[string]float64{"true": 0.0008, "false": 0} {
		simulate(t, sim.Quirks{}, func(w *world) {
			w.env["HCLOUD_PUBLIC_IPV4"] = ipv4
			w.start()
			start := time.Now()
			end := start.Add(2 * time.Hour)
			for id, hourly := range map[string]float64{"a": 0.0088, "b": 0.0312} {
				price, err := w.provider.NodePrice(&corev1.Node{ObjectMeta: w.template(id).ObjectMeta}, start, end)
				w.NoError(err)
				w.InDelta(2*(hourly+address), price, 1e-9)
			}
			_, err := w.provider.NodePrice(&corev1.Node{}, start, end)
			w.ErrorContains(err, "no price")

			half := corev1.Container{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
				corev1.ResourceCPU: resource.MustParse("1"), corev1.ResourceMemory: resource.MustParse("2Gi"),
			}}}
			price, err := w.provider.PodPrice(&corev1.Pod{Spec: corev1.PodSpec{
				InitContainers: []corev1.Container{half}, Containers: []corev1.Container{half, half},
			}}, start, end)
			w.NoError(err)
			w.InDelta(2*(0.0088+address), price, 1e-9, "a pod as large as the cheapest server costs as much")

			w.grow("b", 3)
			w.InDelta(3*(0.0312+address), w.pool("b").HourlyCost, 1e-9)
			w.InDelta(3*(0.0312+address), w.metric("hcloud_autoscaler_pool_hourly_cost", "b"), 1e-9)
			w.Equal("EUR", w.status().Currency)
		}, twoPools...)
	}
}
