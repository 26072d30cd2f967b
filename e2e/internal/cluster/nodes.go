package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/realnode"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

const controlPlaneNode = "control-plane"

// delays are the times that the steps in a Node's life take.
type delays struct {
	// initialised and ready run from the Node's registration.
	initialised, ready time.Duration
	// removed runs from the end of its server.
	removed time.Duration
}

// realDelays are about those of a real kubelet under Hetzner's cloud controller manager.
var realDelays = delays{initialised: 2 * time.Second, ready: 4 * time.Second, removed: 50 * time.Second}

// member is a server that has joined the cluster. It is kept until its Node has gone.
type member struct {
	server sim.Server
	// pool is as it was at the join, since a kubelet keeps the flags that it was started with.
	pool   Pool
	joined time.Time
	// gone is zero while the server exists.
	gone time.Time
	// cutOff is set while its kubelet cannot reach the control plane.
	cutOff bool
	// written is what the stand-ins have put on the Node so far, or nil before it exists.
	written    *corev1.Node
	hasCSINode bool
	// real is nil under a stand-in for the kubelet.
	real *realnode.Node
}

// Nodes counts the Nodes of all pools, with those that are not Ready or have lost their server.
func (c *Cluster) Nodes() (n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, m := range c.members {
		if m.written != nil && m.server.Name != controlPlaneNode {
			n++
		}
	}
	return n
}

// SetReachable cuts a server that has a Node off from the control plane, or connects it again.
func (c *Cluster) SetReachable(server int64, reachable bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.members[server].cutOff = !reachable
}

// livingNodes returns the names of the Nodes whose server exists.
func (c *Cluster) livingNodes() map[string]bool {
	names := map[string]bool{}
	for _, m := range c.members {
		if m.gone.IsZero() {
			names[m.server.Name] = true
		}
	}
	return names
}

// syncNodes plays the kubelet, the node lifecycle controller, the cloud controller manager and the CSI driver.
func (c *Cluster) syncNodes(ctx context.Context) (err error) {
	living := map[int64]bool{}
	for _, s := range c.Cloud.Servers() {
		living[s.ID] = true
		if m, known := c.members[s.ID]; known {
			m.server = s
		} else if c.joins(s) {
			c.members[s.ID] = &member{server: s, pool: c.poolOf(s), joined: c.joinTime(s)}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(c.members)) {
		m := c.members[id]
		if !living[id] && m.gone.IsZero() {
			m.gone = time.Now()
		}
		if living[id] || time.Since(m.gone) < c.delays.removed {
			err = errors.Join(err, c.syncNode(ctx, m))
		} else {
			err = errors.Join(err, c.removeNode(ctx, m))
		}
	}
	return err
}

func (c *Cluster) joins(s sim.Server) bool {
	pool, inPool := s.Labels[model.PoolLabel]
	if !inPool {
		return s.Name == controlPlaneNode
	}
	return pool != c.cfg.NeverJoins && s.Location != c.cfg.CutOff &&
		!strings.Contains(s.UserData, BrokenJoin) && s.Labels[Neighbours] == "" && s.Healthy() && time.Since(s.RunningSince) >= c.cfg.JoinDelay
}

// joinTime lies in the past for a server that a test has added, so that an old one has an old Node.
func (c *Cluster) joinTime(s sim.Server) time.Time {
	if s.ByHand {
		return s.RunningSince.Add(c.cfg.JoinDelay)
	}
	return time.Now()
}

func (c *Cluster) syncNode(ctx context.Context, m *member) error {
	if c.cfg.RealKubelets && !m.server.ByHand {
		return c.syncRealNode(ctx, m)
	}
	if err := c.writeNode(ctx, m, c.nodeFor(m)); err != nil {
		return err
	}
	if m.hasCSINode || !m.hasReached(c.delays.initialised) {
		return nil
	}
	_, err := c.Client.StorageV1().CSINodes().Create(ctx, csiNodeFor(m.server), metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	m.hasCSINode = true
	return nil
}

func (c *Cluster) writeNode(ctx context.Context, m *member, next *corev1.Node) error {
	if m.written == nil {
		if _, err := c.Client.CoreV1().Nodes().Create(ctx, next, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
	} else if !equality.Semantic.DeepEqual(m.written, next) {
		// A Node that a test has deleted stays away, as it does until a kubelet restarts.
		if err := c.updateNode(ctx, m.written, next); unlessNotFound(err) != nil {
			return err
		}
	}
	m.written = next
	return nil
}

// updateNode writes only what differs between last and next, so the taints and labels of others stay.
func (c *Cluster) updateNode(ctx context.Context, last, next *corev1.Node) error {
	api := c.Client.CoreV1().Nodes()
	node, err := api.Get(ctx, next.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	node.Spec.ProviderID = next.Spec.ProviderID
	node.Spec.Taints = mergeTaints(node.Spec.Taints, last.Spec.Taints, next.Spec.Taints)
	node.Labels = mergeLabels(node.Labels, last.Labels, next.Labels)
	node, err = api.Update(ctx, node, metav1.UpdateOptions{})
	if err != nil || equality.Semantic.DeepEqual(last.Status, next.Status) {
		return err
	}
	was := node.Status.Conditions[0]
	node.Status = *next.Status.DeepCopy()
	ready := &node.Status.Conditions[0]
	ready.LastHeartbeatTime, ready.LastTransitionTime = metav1.Now(), was.LastTransitionTime
	if ready.Status != was.Status {
		ready.LastTransitionTime = metav1.Now()
	}
	_, err = api.UpdateStatus(ctx, node, metav1.UpdateOptions{})
	return err
}

func mergeTaints(live, last, next []corev1.Taint) []corev1.Taint {
	live = slices.DeleteFunc(live, func(t corev1.Taint) bool { return hasTaint(last, t) && !hasTaint(next, t) })
	for _, t := range next {
		if !hasTaint(last, t) && !hasTaint(live, t) {
			live = append(live, t)
		}
	}
	return live
}

func hasTaint(taints []corev1.Taint, want corev1.Taint) bool {
	return slices.ContainsFunc(taints, func(t corev1.Taint) bool { return t.MatchTaint(&want) && t.Value == want.Value })
}

func mergeLabels(live, last, next map[string]string) map[string]string {
	for key := range last {
		if _, kept := next[key]; !kept {
			delete(live, key)
		}
	}
	for key, value := range next {
		if old, had := last[key]; !had || old != value {
			live[key] = value
		}
	}
	return live
}

func (c *Cluster) removeNode(ctx context.Context, m *member) error {
	if err := c.Client.CoreV1().Nodes().Delete(ctx, m.server.Name, metav1.DeleteOptions{}); unlessNotFound(err) != nil {
		return err
	}
	if err := c.Client.StorageV1().CSINodes().Delete(ctx, m.server.Name, metav1.DeleteOptions{}); unlessNotFound(err) != nil {
		return err
	}
	delete(c.members, m.server.ID)
	return nil
}
