package hetzner

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/catalog"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/config"
)

const gibibyte = 1 << 30

// NodePrice is the net list price of the node between two times, with its IPv4
// address, in the account's currency. Labels are enough to price a node.
func (p *CloudProvider) NodePrice(node *corev1.Node, start, end time.Time) (float64, error) {
	if node == nil {
		return 0, errors.New("price a node: none was given")
	}
	defer p.m.lock()()
	offering := config.Offering{
		ServerType: cmp.Or(node.Labels[corev1.LabelInstanceTypeStable], node.Labels[corev1.LabelInstanceType]),
		Location:   cmp.Or(node.Labels[corev1.LabelTopologyRegion], node.Labels[corev1.LabelFailureDomainBetaRegion]),
	}
	ipv4 := p.m.cfg.PublicIPv4
	if s := p.m.servers.byInstanceID(node.Spec.ProviderID); s != nil && s.id != 0 {
		offering, ipv4 = s.offering, s.ipv4
	}
	hourly, ok := p.m.hourlyPrice(offering, ipv4)
	if !ok {
		return 0, fmt.Errorf("price node %q: Hetzner lists no price for server type %q in %q", node.Name, offering.ServerType, offering.Location)
	}
	return hourly * hours(start, end), nil
}

// PodPrice is the least that the pod's requests could cost between two times.
// Hetzner prices only whole servers, so half of a price is put down to cores
// and half to memory, and the lowest rates among the pools' offerings apply.
func (p *CloudProvider) PodPrice(pod *corev1.Pod, start, end time.Time) (float64, error) {
	if pod == nil {
		return 0, errors.New("price a pod: none was given")
	}
	defer p.m.lock()()
	var perCore, perGB float64
	for _, g := range p.m.groups {
		if hourly, ok := p.m.hourlyPrice(g.offering, p.m.cfg.PublicIPv4); ok {
			t := p.m.serverType(g.offering)
			perCore = lowerRate(perCore, hourly/2, float64(t.Cores))
			perGB = lowerRate(perGB, hourly/2, float64(t.Memory))
		}
	}
	if perCore == 0 {
		return 0, fmt.Errorf("price pod %q: no pool has a known price", pod.Name)
	}
	cores, bytes := requestOf(pod, corev1.ResourceCPU), requestOf(pod, corev1.ResourceMemory)
	return (cores*perCore + bytes/gibibyte*perGB) * hours(start, end), nil
}

// lowerRate treats a rate of zero as none yet.
func lowerRate(rate, price, units float64) float64 {
	if units > 0 && (rate == 0 || price/units < rate) {
		return price / units
	}
	return rate
}

// requestOf is what the scheduler sets aside for the pod.
func requestOf(pod *corev1.Pod, name corev1.ResourceName) float64 {
	amount := func(list corev1.ResourceList) float64 {
		quantity := list[name]
		return quantity.AsApproximateFloat64()
	}
	if whole := pod.Spec.Resources; whole != nil && amount(whole.Requests) > 0 {
		return amount(whole.Requests) + amount(pod.Spec.Overhead)
	}
	var running, peak float64
	for _, c := range pod.Spec.InitContainers {
		peak = max(peak, running+amount(c.Resources.Requests))
		if c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways {
			running += amount(c.Resources.Requests)
		}
	}
	for _, c := range pod.Spec.Containers {
		running += amount(c.Resources.Requests)
	}
	return max(running, peak) + amount(pod.Spec.Overhead)
}

func hours(start, end time.Time) float64 { return max(0, end.Sub(start).Hours()) }

func (m *manager) hourlyPrice(o config.Offering, ipv4 bool) (float64, bool) {
	price, ok := catalog.PriceOf(m.serverType(o), o.Location)
	if ipv4 {
		price = price.Plus(m.addresses.IPv4[o.Location])
	}
	return price.Hourly, ok
}
