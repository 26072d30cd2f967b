package main

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/grpcserver/pb"
)

// workloads describes a cluster's pods.
type workloads struct {
	pods, replicas int
	pending        bool
}

// newAPIServer serves the Nodes, the pods, and a volume for every tenth pod.
func newAPIServer(nodes []*pb.Node, w workloads) apiServer {
	return apiServer{
		"nodes": {
			emptyList: &corev1.NodeList{TypeMeta: coreKind("NodeList")}, size: len(nodes),
			object: func(i int) runtime.Object { return fullNode(nodes[i]) },
		},
		"pods": {
			emptyList: &corev1.PodList{TypeMeta: coreKind("PodList")}, size: w.pods,
			object: func(i int) runtime.Object { return w.pod(i, nodes[i%len(nodes)].GetName()) },
		},
		"persistentvolumes": {
			emptyList: &corev1.PersistentVolumeList{TypeMeta: coreKind("PersistentVolumeList")}, size: w.pods / 10,
			object: func(i int) runtime.Object { return localVolume(i, nodes[i%len(nodes)].GetName()) },
		},
	}
}

// fullNode pads a Node to about 6 KB with the list of images, as on a busy node.
func fullNode(node *pb.Node) *corev1.Node {
	full := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: node.GetName(), Labels: node.GetLabels()},
		Spec:       corev1.NodeSpec{ProviderID: node.GetProviderId()},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
	for i := range 40 {
		image := fmt.Sprintf("registry.example/team/app-%d", i)
		full.Status.Images = append(full.Status.Images, corev1.ContainerImage{Names: []string{image + ":v1", fmt.Sprintf("%s@sha256:%064x", image, i)}})
	}
	return full
}

func (w workloads) pod(i int, node string) *corev1.Pod {
	pod := fullPod(i, i/w.replicas)
	if w.pending {
		pod.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable,
			Message: "0/1000 nodes are available: 1000 Insufficient cpu.",
		}}}
		return pod
	}
	pod.Spec.NodeName = node
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
	for _, c := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: c.Name, Ready: true, Image: c.Image, ImageID: fmt.Sprintf("%s@sha256:%064x", c.Image, i), ContainerID: fmt.Sprintf("containerd://%064x", i),
		})
	}
	return pod
}

// fullPod is a Deployment's pod of about 6 KB, with a sidecar. No two workloads request the same.
func fullPod(i, workload int) *corev1.Pod {
	app := fmt.Sprintf("checkout-%05d", workload)
	container := corev1.Container{
		Name: "app", Image: "registry.example/team/" + app + ":v1",
		VolumeMounts: []corev1.VolumeMount{{Name: "config", MountPath: "/etc/app"}},
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
			corev1.ResourceCPU: resource.MustParse("50m"), corev1.ResourceMemory: resource.MustParse(fmt.Sprint(32768+workload, "Ki")),
		}},
	}
	for n := range 15 {
		container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("SERVICE_URL_", n), Value: fmt.Sprintf("https://service-%d.shop.svc.cluster.local", n)})
	}
	sidecar := container
	sidecar.Name = "proxy"
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "shop", Name: fmt.Sprintf("%s-7d9c5b6f48-%05d", app, i), UID: uidFor("pod", i),
			Labels:          map[string]string{"app.kubernetes.io/name": app, "app.kubernetes.io/part-of": "shop", "pod-template-hash": "7d9c5b6f48"},
			Annotations:     map[string]string{"checksum/config": fmt.Sprintf("%064x", workload)},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: app + "-7d9c5b6f48", UID: uidFor("set", workload), Controller: new(true)}},
			ManagedFields:   []metav1.ManagedFieldsEntry{{Manager: "kube-controller-manager", FieldsV1: &metav1.FieldsV1{Raw: []byte("{" + strings.Repeat(`"f:name":{},`, 250) + `".":{}}`)}}},
		},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{container, sidecar}, SchedulerName: corev1.DefaultSchedulerName,
			NodeSelector: map[string]string{corev1.LabelOSStable: "linux"},
			Volumes:      []corev1.Volume{{Name: "config", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: app}}}},
			Tolerations: []corev1.Toleration{
				{Key: corev1.TaintNodeNotReady, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300))},
				{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300))},
			},
		},
	}
}

func localVolume(i int, node string) *corev1.PersistentVolume {
	onNode := corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: "pvc-" + string(uidFor("pvc", i))},
		Spec: corev1.PersistentVolumeSpec{
			PersistentVolumeSource: corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: fmt.Sprint("/var/lib/storage/", i)}},
			ClaimRef:               &corev1.ObjectReference{Namespace: "shop", Name: fmt.Sprint("data-", i)},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{onNode}}},
			}},
		},
		Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeBound},
	}
}

// uidFor takes a kind of three letters, so that the UID has the usual length.
func uidFor(kind string, i int) types.UID {
	return types.UID(fmt.Sprintf("%08x-5a7d-4c1e-9d3a-%x000000", i, kind))
}
