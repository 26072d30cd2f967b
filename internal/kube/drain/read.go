// Package drain makes the requests that read, cordon and drain a Node, and undo that. It
// updates Nodes and never patches or deletes one, since installers grant no more.
package drain

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/disrupt"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
)

// timeout is for all requests of one step.
const timeout = time.Minute

// Reader reads one Node again and again. It remembers the volumes, since a bound claim keeps its volume.
type Reader struct {
	Client     rest.Interface
	volumes    map[types.NamespacedName]*corev1.PersistentVolume
	hadVolumes bool
}

// Read reads a Node and all that decides whether its pods can move. The successor may
// be empty. The pods of a partner count as the Node's, since they would move with them.
func (r *Reader) Read(ctx context.Context, node, successor string, partners ...string) (c disrupt.Contents, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if c.From, err = readNode(ctx, r.Client, node); err != nil {
		return c, err
	}
	for _, name := range partners {
		partner, err := readNode(ctx, r.Client, name)
		if err != nil {
			return c, err
		}
		c.From.Pods = append(c.From.Pods, slices.DeleteFunc(partner.Pods, fit.IsDaemon)...)
	}
	pods := slices.DeleteFunc(slices.Clone(c.From.Pods), fit.IsDaemon)
	r.hadVolumes = r.hadVolumes || len(c.From.Status.VolumesAttached) > 0 || len(r.volumes) > 0
	if len(pods) == 0 {
		if r.hadVolumes {
			c.Attached, err = countAttachments(ctx, r.Client, node)
		}
		return c, err
	}
	if successor != "" {
		if c.To, err = readNode(ctx, r.Client, successor); err != nil {
			return c, err
		}
	}
	if c.Budgets, err = readBudgets(ctx, r.Client, pods); err != nil {
		return c, err
	}
	if c.Volumes, err = r.readVolumes(ctx, pods); err != nil {
		return c, err
	}
	if len(c.Volumes) > 0 {
		if c.Drivers, err = readDrivers(ctx, r.Client, cmp.Or(successor, node)); err != nil {
			return c, err
		}
	}
	c.Cluster, err = readPeers(ctx, r.Client, peerQueries(c.Move, pods), pods)
	return c, err
}

func readNode(ctx context.Context, client rest.Interface, name string) (n fit.Node, err error) {
	n.Node = &corev1.Node{}
	if err := client.Get().Resource("nodes").Name(name).Do(ctx).Into(n.Node); err != nil {
		return n, fmt.Errorf("read Node %s: %w", name, err)
	}
	onNode := fields.OneTermEqualSelector("spec.nodeName", name).String() + "," + kube.NotEnded
	n.Pods, _, err = kube.List(ctx, client, kube.Query{Resource: "pods", Fields: onNode}, func(pod *corev1.Pod) *corev1.Pod { return pod })
	return n, err
}

func readBudgets(ctx context.Context, client rest.Interface, pods []*corev1.Pod) (budgets []policyv1.PodDisruptionBudget, err error) {
	path := "policy/v1/poddisruptionbudgets"
	if namespace := pods[0].Namespace; !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Namespace != namespace }) {
		path = "policy/v1/namespaces/" + namespace + "/poddisruptionbudgets"
	}
	var list policyv1.PodDisruptionBudgetList
	if err := kube.GetJSON(ctx, client, &list, path); err != nil {
		return nil, fmt.Errorf("list disruption budgets: %w", err)
	}
	return list.Items, nil
}

func (r *Reader) readVolumes(ctx context.Context, pods []*corev1.Pod) (map[types.NamespacedName]*corev1.PersistentVolume, error) {
	volumes := map[types.NamespacedName]*corev1.PersistentVolume{}
	for _, pod := range pods {
		for _, claim := range fit.Claims(pod) {
			volume := r.volumes[claim]
			if volume == nil {
				var err error
				if volume, err = kube.VolumeOf(ctx, r.Client, claim); apierrors.IsNotFound(err) {
					continue
				} else if err != nil {
					return nil, fmt.Errorf("read the volume of claim %s: %w", claim, err)
				}
			}
			volumes[claim] = volume
		}
	}
	r.volumes = volumes
	return volumes, nil
}

// countAttachments does not go by the Node's status, which drops a volume before its detach begins.
// Without the right to list them it counts none, since Hetzner detaches volumes at the delete anyway.
func countAttachments(ctx context.Context, client rest.Interface, node string) (n int, err error) {
	var attachments struct {
		Items []struct{ Spec struct{ NodeName string } }
	}
	if err := kube.GetJSON(ctx, client, &attachments, "storage.k8s.io/v1/volumeattachments"); err != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
		return 0, fmt.Errorf("list volume attachments: %w", err)
	}
	for _, attachment := range attachments.Items {
		if attachment.Spec.NodeName == node {
			n++
		}
	}
	return n, nil
}

func readDrivers(ctx context.Context, client rest.Interface, node string) (map[string]int, error) {
	var csiNode storagev1.CSINode
	if err := kube.GetJSON(ctx, client, &csiNode, "storage.k8s.io/v1/csinodes/"+node); err != nil && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("read CSINode %s: %w", node, err)
	}
	drivers := map[string]int{}
	for _, driver := range csiNode.Spec.Drivers {
		drivers[driver.Name] = math.MaxInt
		if driver.Allocatable != nil && driver.Allocatable.Count != nil {
			drivers[driver.Name] = int(*driver.Allocatable.Count)
		}
	}
	return drivers, nil
}

// peerQueries names the pods on other nodes that bear on a move: those that are spread
// together with a moving pod, or all if it leaves its location, since any may keep it out of the new one.
func peerQueries(move fit.Move, pods []*corev1.Pod) map[kube.Query]bool {
	all := kube.Query{Resource: "pods", Fields: kube.NotEnded, PerPage: 500}
	if move.To.Node != nil && move.To.Labels[corev1.LabelTopologyRegion] != move.From.Labels[corev1.LabelTopologyRegion] {
		return map[kube.Query]bool{all: true}
	}
	queries := map[kube.Query]bool{}
	for _, pod := range pods {
		for _, c := range pod.Spec.TopologySpreadConstraints {
			if selector, err := metav1.LabelSelectorAsSelector(c.LabelSelector); err == nil && c.LabelSelector != nil && fit.IsSpreadOverZones(pod) {
				query := all
				query.Namespace, query.Labels = pod.Namespace, selector.String()
				queries[query] = true
			}
		}
	}
	return queries
}

// readPeers returns all Nodes, each with those of its pods that the queries name.
func readPeers(ctx context.Context, client rest.Interface, queries map[kube.Query]bool, moving []*corev1.Pod) ([]fit.Node, error) {
	if len(queries) == 0 {
		return nil, nil
	}
	onNode, seen := map[string][]*corev1.Pod{}, map[types.UID]bool{}
	for query := range queries {
		peers, _, err := kube.List(ctx, client, query, func(pod *corev1.Pod) *corev1.Pod {
			if !fit.BearsOn(pod, moving) {
				return nil
			}
			return &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, Labels: pod.Labels, DeletionTimestamp: pod.DeletionTimestamp},
				Spec:       corev1.PodSpec{NodeName: pod.Spec.NodeName, Affinity: pod.Spec.Affinity},
			}
		})
		if err != nil {
			return nil, err
		}
		for _, peer := range peers {
			if peer != nil && !seen[peer.UID] {
				seen[peer.UID] = true
				onNode[peer.Spec.NodeName] = append(onNode[peer.Spec.NodeName], peer)
			}
		}
	}
	nodes, _, err := kube.List(ctx, client, kube.AllNodes, func(node *corev1.Node) fit.Node {
		return fit.Node{Node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels}, Spec: node.Spec}, Pods: onNode[node.Name]}
	})
	return nodes, err
}
