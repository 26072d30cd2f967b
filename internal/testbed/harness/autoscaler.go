package harness

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
)

// ScanInterval is the autoscaler's default.
const ScanInterval = 10 * time.Second

// deletionTime is how long the autoscaler leaves a node alone once it has drained it.
const deletionTime = 5 * time.Minute

// stabilizationDelay is how long a Node must have been Ready to serve as a template.
const stabilizationDelay = time.Minute

// Autoscaler models the loop of cluster-autoscaler 1.36 over gRPC, with the order of its calls.
type Autoscaler struct {
	*Cluster
	// Its flags. The times of scale-down start at zero, so that tests need not wait.
	Scan, ProvisionTime, UnneededTime, UnreadyTime, DelayAfterAdd time.Duration
	EnforceMinimum                                                bool
	// DeleteDelay is the wait between a node's taint and its deletion.
	DeleteDelay time.Duration
	// Random is the expander. Without it the first group is taken.
	Random *rand.Rand
	// DeleteNodes lets a test watch the calls.
	DeleteNodes func(*hetzner.NodeGroup, *corev1.Node) error

	// Shown is when the provider was first shown a Node of each server.
	Shown map[int64]time.Time
	// Ordered sums what IncreaseSize was asked for.
	Ordered int
	memory
}

// memory is what a restart loses.
type memory struct {
	introduced   bool
	requests     map[string]scaleUpRequest
	Backoffs     map[string]backoff
	unregistered map[string]time.Time
	unneeded     map[*host]time.Time
	deletions    []deletion
	scaledUpAt   time.Time
	// Templates holds the Node by which each group is simulated.
	Templates map[string]*corev1.Node
	// copied marks the templates that are copies of real Nodes, which outlive those Nodes.
	copied map[string]bool
}

// NewAutoscaler has the default flags, but enforces minima.
func NewAutoscaler(w *World) *Autoscaler {
	a := &Autoscaler{
		Cluster: &Cluster{World: w, JoinTime: 3 * time.Second, Register: kubelet},
		Scan:    ScanInterval, ProvisionTime: 15 * time.Minute, UnreadyTime: 20 * time.Minute, EnforceMinimum: true,
		DeleteNodes: func(g *hetzner.NodeGroup, node *corev1.Node) error { return g.DeleteNodes(One(node)) },
		Shown:       map[int64]time.Time{},
	}
	a.Restart()
	if w.Kubernetes != nil {
		w.Kubernetes.Put(ControlPlane, corev1.ConditionTrue)
	}
	return a
}

// Restart forgets all and lifts the taints. It returns the servers whose Nodes had been drained.
func (a *Autoscaler) Restart() (drained []int64) {
	a.memory = memory{requests: map[string]scaleUpRequest{}, Backoffs: map[string]backoff{}, unregistered: map[string]time.Time{}}
	for _, h := range a.hosts {
		if h.drained {
			drained = append(drained, h.id)
		}
		h.drained, h.markedAt = false, time.Time{}
		a.publish(h)
	}
	return drained
}

// Run loops for so long.
func (a *Autoscaler) Run(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(a.Scan) {
		a.Loop()
	}
}

// view is what one loop knows of a group. Its minimum and maximum are read once.
type view struct {
	*hetzner.NodeGroup
	min, max, target int
	nodes            []member
	instances        []hetzner.Instance
}

// member is a Node with the minimum that came in the reply about it.
type member struct {
	*host
	min int
}

// Loop schedules pods and runs one iteration.
func (a *Autoscaler) Loop() {
	a.Schedule()
	if !a.introduced {
		a.Provider.AutoscalerStarted()
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	if a.Provider.Refresh(ctx) != nil {
		return
	}
	a.introduced = true
	a.endDeletions()
	views := a.observe()
	for _, v := range views {
		a.handleFailures(v)
	}
	pods := a.podsToHelp(views)
	tooNew := len(pods) > 0 && !slices.ContainsFunc(pods, func(p *Pod) bool { return time.Since(p.Created) >= newPodDelay })
	if len(pods) > 0 && !tooNew {
		a.scaleUp(views, pods)
	}
	a.scaleDown(views, tooNew)
	if a.EnforceMinimum {
		for _, v := range views {
			if short := v.min - v.TargetSize(); short > 0 && !a.backedOff(v) {
				a.increase(v, short)
			}
		}
	}
}

func (a *Autoscaler) observe() (views []*view) {
	for _, g := range a.Provider.NodeGroups() {
		views = append(views, &view{NodeGroup: g, min: g.MinSize(), max: g.MaxSize()})
	}
	if a.Provider.NodeGroupForNode(ControlPlane) != nil {
		a.Fail("the control plane is in a group")
	}
	for _, h := range a.hosts {
		g := a.Provider.NodeGroupForNode(h.node)
		if _, seen := a.Shown[h.id]; !seen && (g != nil || h.node.Spec.ProviderID != ProviderID(h.id)) {
			a.Shown[h.id] = time.Now()
		}
		if at := slices.IndexFunc(views, func(v *view) bool { return g != nil && v.ID() == g.ID() }); at >= 0 && (!h.drained || time.Since(h.drainedAt) >= deletionTime) {
			views[at].nodes = append(views[at].nodes, member{h, g.MinSize()})
		}
	}
	for _, v := range views {
		v.instances, v.target = v.Nodes(), v.TargetSize()
	}
	for _, v := range slices.Backward(views) {
		if len(v.nodes) > 0 {
			if _, sent := a.options(v); sent {
				a.Fail("options came before the readiness count, which zeroes the start-up time")
			}
		}
	}
	a.chooseTemplates(views)
	return views
}

func (a *Autoscaler) options(v *view) (hetzner.AutoscalingOptions, bool) {
	return v.ScaleDownOptions(hetzner.AutoscalingOptions{
		ScaleDownUtilizationThreshold: 0.5, ScaleDownUnneededTime: a.UnneededTime, ScaleDownUnreadyTime: a.UnreadyTime, MaxNodeProvisionTime: a.ProvisionTime,
	})
}

// chooseTemplates prefers a real Node, then its copy of an earlier one, and only then the provider's.
// A copy keeps all taints but those that stand for a Node's conditions.
func (a *Autoscaler) chooseTemplates(views []*view) {
	templates, copied := map[string]*corev1.Node{}, map[string]bool{}
	for _, v := range views {
		at := slices.IndexFunc(v.nodes, func(m member) bool { return !m.dead && !m.drained && time.Since(m.readyAt) > stabilizationDelay })
		switch id := v.ID(); {
		case at >= 0:
			node := v.nodes[at].node.DeepCopy()
			node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool {
				return strings.HasPrefix(t.Key, "node.") && strings.Contains(t.Key, "kubernetes.io/")
			})
			templates[id], copied[id] = node, true
		case a.copied[id]:
			templates[id], copied[id] = a.Templates[id], true
		default:
			templates[id], _ = v.TemplateNode() // A group without one cannot grow.
		}
	}
	a.Templates, a.copied = templates, copied
}
