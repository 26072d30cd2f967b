package config

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/clusterfile"
)

// defaultMaxPods is the kubelet's default.
const defaultMaxPods = 110

// settings lays a pool's entry over the defaults, and those over the top level.
func settings(file clusterfile.File, name string) clusterfile.Pool {
	return clusterfile.Overlay(clusterfile.Pool{ImagesForArch: file.ImagesForArch, Node: file.Node}, ptr.Deref(file.Defaults, clusterfile.Pool{}), file.NodeConfigs[name])
}

// assemble converts a pool's settings, which it also returns, and reports nothing.
func (l *loader) assemble(file clusterfile.File, shape poolShape) (model.Pool, clusterfile.Pool) {
	entry := settings(file, shape.name)
	options := entry.AutoscalingOptions
	pool := model.Pool{
		Name:           shape.name,
		MinSize:        shape.minSize,
		MaxSize:        shape.maxSize,
		UserData:       model.Secret(entry.CloudInit),
		Labels:         maps.Clone(entry.Labels),
		ServerLabels:   maps.Clone(entry.ServerLabels),
		Images:         map[model.Arch]string{model.AMD64: entry.ImagesForArch.AMD64, model.ARM64: entry.ImagesForArch.ARM64},
		PlacementGroup: entry.PlacementGroup,
		Reserved:       reserved(entry.Reserved),
		MaxPods:        cmp.Or(int(ptr.Deref(entry.MaxPods, 0)), defaultMaxPods),
		ReadyTimeout:   cmp.Or(time.Duration(ptr.Deref(entry.ReadyTimeout, 0)), l.readyTimeout),
		KeepPaidHour:   bool(ptr.Deref(entry.KeepPaidHour, true)),
		MaxMonthlyCost: (*model.Money)(entry.MaxMonthlyCost),
		Replace: model.Replace{
			FromFallback: bool(ptr.Deref(entry.Replace.FromFallback, true)),
			NotReadyFor:  (*time.Duration)(entry.Replace.NotReadyFor),
			Outdated:     bool(ptr.Deref(entry.Replace.Outdated, false)),
			Consolidate:  bool(ptr.Deref(entry.Replace.Consolidate, false)),
			MaxAge:       time.Duration(ptr.Deref(entry.Replace.MaxAge, 0)),
			MaxSurge:     int(ptr.Deref(entry.Replace.MaxSurge, 1)),
		},
		Autoscaling: model.Autoscaling{
			ScaleDownUtilizationThreshold:    (*float64)(options.ScaleDownUtilizationThreshold),
			ScaleDownGpuUtilizationThreshold: (*float64)(options.ScaleDownGpuUtilizationThreshold),
			ScaleDownUnneededTime:            (*time.Duration)(options.ScaleDownUnneededTime),
			ScaleDownUnreadyTime:             (*time.Duration)(options.ScaleDownUnreadyTime),
			MaxNodeProvisionTime:             (*time.Duration)(options.MaxNodeProvisionTime),
		},
	}
	if own := file.NodeConfigs[shape.name]; shape.fromFlag { // The flag wins over the lists in defaults.
		entry.ServerTypes, entry.Locations = own.ServerTypes, own.Locations
	}
	setOfferings(&pool, shape.offering, entry)
	l.setAttachments(&pool, entry)
	delete(pool.ServerLabels, model.PoolLabel)
	maps.DeleteFunc(pool.Images, func(_ model.Arch, image string) bool { return image == "" })
	// The scheduler has no use for a label that no pod can select, or a taint
	// with no known effect. They may be stray user data, so they go no further.
	maps.DeleteFunc(pool.Labels, func(key, value string) bool { return !isLabelKey(key) || !isLabelValue(value) })
	for _, taint := range entry.Taints {
		if slices.Contains(clusterfile.Effects(), string(taint.Effect)) {
			pool.Taints = append(pool.Taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect)})
		}
	}
	pool.Firewalls = distinct(entry.Firewalls)
	return pool, entry
}

func reserved(r clusterfile.Reserved) corev1.ResourceList {
	list := corev1.ResourceList{}
	for name, quantity := range map[corev1.ResourceName]*clusterfile.Quantity{
		corev1.ResourceCPU: r.CPU, corev1.ResourceMemory: r.Memory, corev1.ResourceEphemeralStorage: r.EphemeralStorage,
	} {
		if quantity != nil {
			list[name] = quantity.DeepCopy()
		}
	}
	return list
}
