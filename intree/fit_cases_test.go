package intree

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	coredefaults "k8s.io/kubernetes/pkg/apis/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/nodetemplate"
)

const (
	csiDriver        = "csi.hetzner.cloud"
	locationLabel    = csiDriver + "/location"
	volumesPerServer = 16
)

var (
	poolTaints = []corev1.Taint{
		{Key: "ci", Value: "5", Effect: corev1.TaintEffectNoSchedule},
		{Key: "ci", Value: "5", Effect: corev1.TaintEffectNoExecute},
		{Key: "ci", Effect: corev1.TaintEffectPreferNoSchedule},
		{Key: corev1.TaintNodeNetworkUnavailable, Effect: corev1.TaintEffectNoSchedule},
		{Key: "node.cloudprovider.kubernetes.io/uninitialized", Effect: corev1.TaintEffectNoSchedule},
		{Key: "ignore-taint.cluster-autoscaler.kubernetes.io/cni", Effect: corev1.TaintEffectNoSchedule},
	}
	tolerations = []corev1.Toleration{
		{Operator: corev1.TolerationOpExists},
		{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
		{Key: "ci", Value: "5"},
		{Key: "ci", Value: "6"},
		{Key: "ci", Operator: corev1.TolerationOpGt, Value: "3"},
	}
	nodeTerms = []corev1.NodeSelectorTerm{
		{},
		{MatchExpressions: requirement(locationLabel, corev1.NodeSelectorOpIn, "fsn1")},
		{MatchExpressions: requirement(corev1.LabelArchStable, corev1.NodeSelectorOpNotIn, "arm64")},
		{MatchExpressions: requirement(corev1.LabelTopologyZone, corev1.NodeSelectorOpExists)},
		{MatchExpressions: requirement(corev1.LabelHostname, corev1.NodeSelectorOpIn, "old-node")},
		{MatchFields: requirement(metav1.ObjectNameField, corev1.NodeSelectorOpIn, "old-node")},
		{MatchFields: requirement(metav1.ObjectNameField, corev1.NodeSelectorOpNotIn, "old-node")},
	}
)

func requirement(key string, operator corev1.NodeSelectorOperator, values ...string) []corev1.NodeSelectorRequirement {
	return []corev1.NodeSelectorRequirement{{Key: key, Operator: operator, Values: values}}
}

// storage holds volumes, each bound to a claim of its own name.
type storage struct {
	varied []*corev1.PersistentVolume
	// plain has one more than a server can attach.
	plain []*corev1.PersistentVolume
	// exclusive is for one pod at a time, and some DaemonSets take it.
	exclusive *corev1.PersistentVolume
}

func newStorage() storage {
	s := storage{exclusive: newVolume("exclusive")}
	s.exclusive.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOncePod}
	s.varied = append(s.varied, s.exclusive)
	for i := range volumesPerServer + 1 {
		s.plain = append(s.plain, newVolume(fmt.Sprint("plain-", i)))
	}
	for i, term := range nodeTerms {
		volume := newVolume(fmt.Sprint("affinity-", i))
		volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}}
		s.varied = append(s.varied, volume)
	}
	for i, labels := range []map[string]string{
		{corev1.LabelTopologyRegion: "fsn1"},
		{corev1.LabelTopologyZone: "fsn1-dc14__nbg1-dc3"},
		{corev1.LabelFailureDomainBetaRegion: "hel1"},
		{corev1.LabelFailureDomainBetaZone: "fsn1-dc14"},
	} {
		volume := newVolume(fmt.Sprint("labelled-", i))
		volume.Labels = labels
		s.varied = append(s.varied, volume)
	}
	return s
}

func newVolume(name string) *corev1.PersistentVolume {
	return &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeSpec{
		AccessModes:            []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: csiDriver, VolumeHandle: name}},
	}}
}

func (s storage) objects() (objects []runtime.Object) {
	for _, volume := range append(s.varied, s.plain...) {
		objects = append(objects, volume, &corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: volume.Name, Annotations: map[string]string{"pv.kubernetes.io/bind-completed": "yes"}},
			Spec:       corev1.PersistentVolumeClaimSpec{VolumeName: volume.Name, AccessModes: volume.Spec.AccessModes},
		})
	}
	return objects
}

func mount(spec *corev1.PodSpec, volume *corev1.PersistentVolume) {
	source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: volume.Name}}
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: volume.Name, VolumeSource: source})
}

func drawPlacement(d dice, s storage) placement {
	c := placement{Template: drawTemplate(d), Pod: drawPendingPod(d)}
	switch {
	case d.oneIn(4):
		c.Volumes = append(c.Volumes, pick(d, s.varied...))
	case d.oneIn(20):
		c.Volumes = s.plain[d.IntN(2):]
	}
	for _, volume := range c.Volumes {
		mount(&c.Pod.Spec, volume)
	}
	for i := range d.IntN(4) {
		name := fmt.Sprint("daemon-", i)
		spec := drawSpec(d)
		if d.oneIn(10) {
			mount(&spec, s.exclusive)
		}
		c.DaemonSets = append(c.DaemonSets, &appsv1.DaemonSet{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID(name)},
			Spec:       appsv1.DaemonSetSpec{Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "daemon"}}, Spec: spec}},
		})
	}
	return c
}

func drawTemplate(d dice) *corev1.Node {
	pool := model.Pool{Name: "web", MaxPods: pick(d, 2, 110, 110, 110), Labels: map[string]string{"disk": pick(d, "ssd", "hdd")}}
	if d.oneIn(3) {
		pool.Taints = append(pool.Taints, pick(d, poolTaints...))
	}
	if d.oneIn(2) {
		pool.Reserved = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("250m")}
	}
	serverType := pick(d,
		model.ServerType{Name: "cx23", Arch: "amd64", Cores: 2, MemoryGB: 4, DiskGB: 40},
		model.ServerType{Name: "cax21", Arch: "arm64", Cores: 4, MemoryGB: 8, DiskGB: 80},
	)
	offering := model.Offering{ServerType: serverType.Name, Location: pick(d, "fsn1", "fsn1", "hel1")}
	return nodetemplate.Node(&model.Config{ZoneLabel: d.oneIn(2)}, pool, offering, &serverType)
}

func drawPendingPod(d dice) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", UID: "web", Labels: map[string]string{"app": "web"}}, Spec: drawSpec(d)}
	spec := &pod.Spec
	switch d.IntN(60) {
	case 0:
		spec.Affinity.PodAffinity = &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: drawPodTerms(d)}
	case 1:
		spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: pick(d, corev1.DoNotSchedule, corev1.ScheduleAnyway),
		}}
	case 2:
		spec.Containers[0].RestartPolicyRules = []corev1.ContainerRestartRule{{
			Action: pick(d, corev1.ContainerRestartRuleActionRestart, corev1.ContainerRestartRuleActionRestartAllContainers),
		}}
	case 3:
		spec.HostNetwork = true
		spec.HostUsers = new(d.oneIn(2))
	case 4:
		spec.Volumes = []corev1.Volume{{Name: "scratch", VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}}}}
	case 5:
		spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimName: new("gpu")}}
	case 6:
		spec.Containers[0].Resources.Limits = corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("1")}
	case 7, 8:
		spec.Overhead = drawAmounts(d)
	}
	coredefaults.SetObjectDefaults_Pod(pod)
	return pod
}

// drawSpec draws what pending pods and DaemonSets have in common.
func drawSpec(d dice) corev1.PodSpec {
	spec := corev1.PodSpec{Containers: []corev1.Container{drawContainer(d)}, Affinity: &corev1.Affinity{}}
	if d.oneIn(4) {
		first := drawContainer(d)
		if d.oneIn(2) {
			first.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		}
		spec.InitContainers = append(spec.InitContainers, first)
	}
	if d.oneIn(20) {
		// The API server wants at least what the containers have together.
		whole := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("2")}
		spec.Resources = &corev1.ResourceRequirements{Requests: whole}
		if d.oneIn(2) {
			spec.Resources = &corev1.ResourceRequirements{Limits: whole}
		}
	}
	if d.oneIn(2) {
		spec.Tolerations = append(spec.Tolerations, pick(d, tolerations...))
	}
	if d.oneIn(10) {
		spec.NodeSelector = map[string]string{"disk": pick(d, "ssd", "ssd", "")}
	}
	if d.oneIn(6) {
		terms := []corev1.NodeSelectorTerm{pick(d, nodeTerms...), pick(d, nodeTerms...)}
		spec.Affinity.NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: terms}}
	}
	if d.oneIn(25) {
		spec.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: drawPodTerms(d)}
	}
	return spec
}

func drawContainer(d dice) (c corev1.Container) {
	if d.oneIn(5) {
		c.Resources.Limits = drawAmounts(d)
	} else {
		c.Resources.Requests = drawAmounts(d)
	}
	if d.oneIn(12) {
		c.Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: 80}}
	}
	return c
}

func drawAmounts(d dice) corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:              resource.MustParse(pick(d, "0", "100m", "250m", "500m", "1")),
		corev1.ResourceMemory:           resource.MustParse(pick(d, "0", "128Mi", "512Mi", "1850Mi")),
		corev1.ResourceEphemeralStorage: resource.MustParse(pick(d, "0", "0", "1G", "20G")),
	}
}

func drawPodTerms(d dice) []corev1.PodAffinityTerm {
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{"app": pick(d, "web", "daemon")}}
	return []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: selector}}
}
