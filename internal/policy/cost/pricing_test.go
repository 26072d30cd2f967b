package cost_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/cost"
)

func TestServer(t *testing.T) {
	small := &model.ServerType{Prices: map[string]model.Price{"fsn1": {Hourly: 10, Monthly: 600}}}
	list := model.PriceList{IPv4: map[string]model.Price{"fsn1": {Hourly: 1, Monthly: 50}, "ash": {Hourly: 2}}}
	for _, tc := range []struct {
		serverType  *model.ServerType
		location    string
		ipv4, known bool
		want        model.Price
	}{
		{small, "fsn1", false, true, model.Price{Hourly: 10, Monthly: 600}},
		{small, "fsn1", true, true, model.Price{Hourly: 11, Monthly: 650}},
		{small, "ash", true, false, model.Price{}},
		{nil, "fsn1", true, false, model.Price{}},
	} {
		price, known := cost.Server(tc.serverType, tc.location, list, tc.ipv4)
		assert.Equal(t, tc.want, price, tc)
		assert.Equal(t, tc.known, known, tc)
	}
}

func TestEachRateIsTheLowest(t *testing.T) {
	var rates cost.Rates
	for _, size := range []model.ServerType{{}, {Cores: 4, MemoryGB: 4}, {Cores: 2, MemoryGB: 16}} {
		rates = rates.Lower(&size, model.Price{Hourly: 8 * model.Unit})
	}
	assert.Equal(t, cost.Rates{PerCore: 1, PerGB: 0.25}, rates)
}

func TestPod(t *testing.T) {
	asks := func(cpu, memory string) corev1.ResourceRequirements {
		return corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse(cpu), "memory": resource.MustParse(memory)}}
	}
	app, setup := corev1.Container{Resources: asks("1", "2Gi")}, corev1.Container{Resources: asks("3", "1Gi")}
	sidecar := corev1.Container{Resources: asks("500m", "1Gi"), RestartPolicy: new(corev1.ContainerRestartPolicyAlways)}
	for name, tc := range map[string]struct {
		spec corev1.PodSpec
		want float64
	}{
		"one container":      {corev1.PodSpec{}, 102},
		"two containers":     {corev1.PodSpec{Containers: []corev1.Container{app}}, 204},
		"init container":     {corev1.PodSpec{InitContainers: []corev1.Container{setup}}, 302},
		"sidecar":            {corev1.PodSpec{InitContainers: []corev1.Container{sidecar}}, 153},
		"sidecar, then init": {corev1.PodSpec{InitContainers: []corev1.Container{sidecar, setup}}, 353},
		"overhead":           {corev1.PodSpec{Overhead: asks("250m", "512Mi").Requests}, 127.5},
		"pod-level requests": {corev1.PodSpec{Resources: new(asks("4", "8Gi"))}, 408},
	} {
		tc.spec.Containers = append(tc.spec.Containers, app)
		assert.InDelta(t, tc.want, cost.Rates{PerCore: 100, PerGB: 1}.Pod(&corev1.Pod{Spec: tc.spec}), 1e-9, name)
	}
}
