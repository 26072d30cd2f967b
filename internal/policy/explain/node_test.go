package explain

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/disrupt"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
)

// twoNodes is a large node with one small pod, and another node with room for it.
type twoNodes struct {
	Node
	pod       *corev1.Pod
	other     *corev1.Node
	otherLoad *status.Load
	flags     status.Autoscaler
}

func newTwoNodes() *twoNodes {
	stock, size := autoscaler.StockFlags(), model.Size{Millicores: 16000, MiB: 32000}
	c := &twoNodes{pod: requesting("800m"), flags: stock.Status(), otherLoad: &status.Load{Allocatable: size}}
	c.pod.ObjectMeta = metav1.ObjectMeta{Namespace: "shop", Name: "cart", OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Controller: new(true)}}}
	c.other = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "web-2"}, Status: corev1.NodeStatus{Allocatable: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("110")}}}
	c.Pool = status.Pool{Name: "web", TargetSize: 2, UtilizationThreshold: 0.5, UnneededSeconds: 600}
	c.Server = status.Server{
		NodeName: "web-1", ServerType: "cx53", Location: "fsn1", Node: status.NodeReady, HourlyCost: 0.0473, MonthlyCost: 29.49,
		PaidUntil: time.Date(2027, 1, 1, 10, 12, 0, 0, time.UTC), Load: &status.Load{Pods: 1, Requested: model.Size{Millicores: 800, MiB: 640}, Allocatable: size},
	}
	c.Contents.From = fit.Node{Node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "web-1"}, Status: c.other.Status}, Pods: []*corev1.Pod{c.pod}}
	return c
}

func (c *twoNodes) explained() string {
	c.Pool.Servers = []status.Server{c.Server, {NodeName: "web-2", Load: c.otherLoad}}
	report := status.Report{Currency: "EUR", Autoscaler: c.flags, Pools: []status.Pool{c.Pool}}
	return strings.Join(NodeLines(c.Node, []*corev1.Node{c.Contents.From.Node, c.other}, report), "\n")
}

func (c *twoNodes) addEmptyDir() {
	c.pod.Spec.Volumes = []corev1.Volume{{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
}

func TestANodeThatStaysForOneSmallPod(t *testing.T) {
	c := newTwoNodes()
	c.addEmptyDir()
	c.Pool.MinSize = 2
	assert.Equal(t, `The node web-1 is a cx53 in fsn1, in the pool web.
It costs 0.0473 EUR an hour and 29.49 a month at list prices, and is paid until 10:12 UTC.
It runs 1 pod besides those of DaemonSets. All its pods request 5% of its CPU and 2% of its memory.
It stays, because:
  - the pool is at its minimum of 2; lower minSize to let it go
  - pod shop/cart has local storage, the volume scratch (--skip-nodes-with-local-storage); the annotation cluster-autoscaler.kubernetes.io/safe-to-evict: "true" lets it go`,
		c.explained())
}

func TestEachReasonForANodeToStayIsNamed(t *testing.T) {
	for want, change := range map[string]func(*twoNodes){
		"room on other nodes for 10m0s":           func(*twoNodes) {},
		"Nothing is known to keep it":             func(c *twoNodes) { c.addEmptyDir(); c.flags.SkipLocalStorage = false },
		"It is not Ready, so it goes after":       func(c *twoNodes) { c.Server.Node = status.NodeNotReady },
		"fewer than 3 replicas":                   func(c *twoNodes) { c.flags.MinReplicas = 3 },
		"It is being removed":                     func(c *twoNodes) { c.Server.State = status.Deleting },
		"It is to be replaced; draining it":       func(c *twoNodes) { c.Server.Stage, c.Server.Replacement = "draining", "to be replaced; draining it" },
		"The autoscaler is removing it":           func(c *twoNodes) { c.Contents.From.Spec.Taints = []corev1.Taint{{Key: autoscaler.DeletionTaint}} },
		"- the autoscaler runs with --scale-down": func(c *twoNodes) { c.flags.ScaleDownEnabled = false },
		"- its pool is no longer":                 func(c *twoNodes) { c.Pool.Removed = true },
		"- the pool is paused":                    func(c *twoNodes) { c.Server.Stays = disrupt.Paused },
		"- it is empty, and is kept":              func(c *twoNodes) { c.Server.Kept = true },
		"- the pool's schedule asks for 2 nodes":  func(c *twoNodes) { c.Pool.ScheduledMinSize = 2 },
		"- the pool's scaleDownUtilization":       func(c *twoNodes) { c.Pool.UtilizationThreshold = 0 },
		"- it is 50% full":                        func(c *twoNodes) { c.Server.Load.Requested.MiB = 16000 },
		"- pod shop/cart has no controller":       func(c *twoNodes) { c.pod.OwnerReferences = nil },
		"- pod shop/cart fits no other node":      func(c *twoNodes) { c.otherLoad.Requested.Millicores = 15500 },
		"- pod shop/cart fits no":                 func(c *twoNodes) { c.other.Spec.Unschedulable = true },
		"- the Node has the annotation": func(c *twoNodes) {
			c.Contents.From.Annotations = map[string]string{model.ScaleDownDisabledAnnotation: "true"}
		},
	} {
		c := newTwoNodes()
		change(c)
		assert.Contains(t, c.explained(), want)
		assert.Equal(t, strings.Count(want, "- "), strings.Count(c.explained(), "  - "), "%s: no other reason is given", want)
	}
}
