// Package nodetemplate describes the Node that a new server will make.
package nodetemplate

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// NamePrefix starts the name of a template, as it does those that the autoscaler makes.
const NamePrefix = "template-node-for-"

const (
	mebibyte = 1 << 20
	// The kernel sees 980 MiB of each advertised GB, less 120 MiB. That lies 14 to
	// 97 MiB below measured nodes of 4 to 32 GB, which is the safe side.
	memoryPerGB, memoryLost = 980 * mebibyte, 120 * mebibyte
	// The root file system has about 10^9 bytes per advertised GB. Images differ, so keep 3% back.
	diskPerGB = 970_000_000

	// The kubelet's default hard eviction thresholds.
	evictionMemory      = 100 * mebibyte
	evictionDiskPercent = 10
)

// zones holds the zone labels of the cloud controller manager. A newer location is its own zone.
var zones = map[string]string{
	"fsn1": "fsn1-dc14", "nbg1": "nbg1-dc3", "hel1": "hel1-dc2", "ash": "ash-dc1", "hil": "hil-dc1", "sin": "sin-dc1",
}

// Node describes a new node of an offering, so that its group can grow from zero.
//
// A nil type gives a node on which nothing fits, not an error: on older
// autoscalers one failed template stops every group.
func Node(cfg *model.Config, spec model.Pool, offering model.Offering, t *model.ServerType) *corev1.Node {
	name := NamePrefix + spec.Name
	capacity := capacityOf(t, spec.MaxPods)
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labelsOf(name, cfg, spec, offering, t)},
		Spec:       corev1.NodeSpec{Taints: slices.Clone(spec.Taints)},
		Status: corev1.NodeStatus{
			Capacity:    capacity,
			Allocatable: allocatableOf(capacity, spec.Reserved),
			Conditions: []corev1.NodeCondition{
				{Type: corev1.NodeReady, Status: corev1.ConditionTrue},
				{Type: corev1.NodeNetworkUnavailable, Status: corev1.ConditionFalse},
				{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse},
				{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse},
			},
		},
	}
}

func labelsOf(name string, cfg *model.Config, spec model.Pool, offering model.Offering, t *model.ServerType) map[string]string {
	typeName, location := offering.ServerType, offering.Location
	arch := model.ArchOf(typeName)
	if t != nil {
		typeName, arch = t.Name, t.Arch
	}
	labels := map[string]string{
		corev1.LabelHostname:                 name,
		corev1.LabelOSStable:                 "linux",
		"beta.kubernetes.io/os":              "linux",
		corev1.LabelArchStable:               string(arch),
		"beta.kubernetes.io/arch":            string(arch),
		corev1.LabelInstanceTypeStable:       typeName,
		corev1.LabelInstanceType:             typeName,
		corev1.LabelTopologyRegion:           location,
		corev1.LabelFailureDomainBetaRegion:  location,
		"csi.hetzner.cloud/location":         location,
		"instance.hetzner.cloud/provided-by": "cloud",
		model.PoolLabel:                      spec.Name,
	}
	if cfg.ZoneLabel {
		zone := cmp.Or(zones[location], location)
		labels[corev1.LabelTopologyZone], labels[corev1.LabelFailureDomainBetaZone] = zone, zone
	}
	maps.Copy(labels, spec.Labels)
	return labels
}

func capacityOf(t *model.ServerType, maxPods int) corev1.ResourceList {
	if t == nil {
		t, maxPods = &model.ServerType{}, 0
	}
	return corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewQuantity(int64(t.Cores), resource.DecimalSI),
		corev1.ResourceMemory:           *resource.NewQuantity(max(0, int64(t.MemoryGB*memoryPerGB)-memoryLost), resource.BinarySI),
		corev1.ResourceEphemeralStorage: *resource.NewQuantity(int64(t.DiskGB)*diskPerGB, resource.DecimalSI),
		corev1.ResourcePods:             *resource.NewQuantity(int64(maxPods), resource.DecimalSI),
	}
}

func allocatableOf(capacity, reserved corev1.ResourceList) corev1.ResourceList {
	eviction := corev1.ResourceList{
		corev1.ResourceMemory:           *resource.NewQuantity(evictionMemory, resource.BinarySI),
		corev1.ResourceEphemeralStorage: *resource.NewQuantity(capacity.StorageEphemeral().Value()*evictionDiskPercent/100, resource.DecimalSI),
	}
	allocatable := capacity.DeepCopy()
	for name, left := range allocatable {
		left.Sub(eviction[name])
		left.Sub(reserved[name])
		if left.Sign() < 0 {
			left.Set(0)
		}
		allocatable[name] = left
	}
	return allocatable
}

// Differ reports whether two versions of a pool's settings describe different Nodes.
func Differ(a, b model.Pool) bool {
	return !maps.Equal(a.Labels, b.Labels) || !slices.Equal(a.Taints, b.Taints) || a.MaxPods != b.MaxPods || !reflect.DeepEqual(a.Reserved, b.Reserved)
}

// OfferingOf reads a Node's type and location from its labels.
func OfferingOf(node *corev1.Node) model.Offering {
	return model.Offering{
		ServerType: cmp.Or(node.Labels[corev1.LabelInstanceTypeStable], node.Labels[corev1.LabelInstanceType]),
		Location:   cmp.Or(node.Labels[corev1.LabelTopologyRegion], node.Labels[corev1.LabelFailureDomainBetaRegion]),
	}
}
