package cost

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

const gibibyte = 1 << 30

// Rates are hourly prices of resources. Hetzner prices only whole servers, so
// half of a price is put down to cores and half to memory.
type Rates struct {
	PerCore, PerGB float64
}

// Lower returns the lower of each rate and that of a server. Zero is no rate yet.
func (r Rates) Lower(t *model.ServerType, price model.Price) Rates {
	lower := func(rate, units float64) float64 {
		if own := price.Hourly.Float() / 2 / units; units > 0 && (rate == 0 || own < rate) {
			return own
		}
		return rate
	}
	return Rates{PerCore: lower(r.PerCore, float64(t.Cores)), PerGB: lower(r.PerGB, t.MemoryGB)}
}

// Pod is the hourly price of what the scheduler sets aside for the pod.
func (r Rates) Pod(pod *corev1.Pod) float64 {
	requests := resource.PodRequests(pod, resource.PodResourcesOptions{})
	return requests.Cpu().AsApproximateFloat64()*r.PerCore + requests.Memory().AsApproximateFloat64()/gibibyte*r.PerGB
}
