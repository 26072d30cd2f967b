package harness

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
)

// ScanInterval is the autoscaler's default.
const ScanInterval = 10 * time.Second

// StatusTaintPrefix starts the key of any taint that the autoscaler leaves out of its templates.
const StatusTaintPrefix = "status-taint.cluster-autoscaler.kubernetes.io/"

// stabilizationDelay is how long a Node must have been Ready to serve as a template.
const stabilizationDelay = time.Minute

// Autoscaler models the loop of cluster-autoscaler 1.36 over gRPC, with the order of its calls.
type Autoscaler struct {
	*Cluster
	// Its flags. The times of scale-down start at zero, so that tests need not wait.
	Scan, ProvisionTime, UnneededTime, UnreadyTime, DelayAfterAdd time.Duration
	EnforceMinimum, ScaleDownDisabled                             bool
	// MaxNodesTotal counts the control plane's Node too. Zero is no limit.
	MaxNodesTotal int
	// RecheckTime is how long a node whose pods could not move is not looked at again.
	RecheckTime time.Duration
	// DeleteDelay is the wait between a node's taint and its drain.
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
	unremovable  map[*host]time.Time
	deletions    []*deletion
	scaledUpAt   time.Time
	// planned is the cluster with the upcoming nodes of this loop.
	planned layout
	// Templates holds the Node by which each group is simulated.
	Templates map[string]*corev1.Node
	// copied marks the templates that are copies of real Nodes, which outlive those Nodes.
	copied map[string]bool
}

// NewAutoscaler has the default flags, but enforces minima.
func NewAutoscaler(w *World) *Autoscaler {
	a := &Autoscaler{
		Cluster: newCluster(w),
		Scan:    ScanInterval, ProvisionTime: 15 * time.Minute, UnreadyTime: 20 * time.Minute, RecheckTime: 5 * time.Minute, EnforceMinimum: true,
		DeleteNodes: func(g *hetzner.NodeGroup, node *corev1.Node) error { return g.DeleteNodes(One(node)) },
		Shown:       map[int64]time.Time{},
	}
	a.Restart()
	return a
}

// Restart forgets all and lifts the taints. It returns the servers whose Nodes had been drained.
func (a *Autoscaler) Restart() (drained []int64) {
	a.memory = memory{requests: map[string]scaleUpRequest{}, Backoffs: map[string]backoff{}, unregistered: map[string]time.Time{}, unremovable: map[*host]time.Time{}}
	for _, h := range a.hosts {
		if a.reread(h); hasTaint(h.node, DeletionTaint) {
			drained = append(drained, h.id)
			a.editNode(h, func(node *corev1.Node) { removeTaint(node, DeletionTaint) })
		}
	}
	a.markUnneeded()
	return drained
}

// Run loops for so long.
func (a *Autoscaler) Run(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); a.Sleep(a.Scan) {
		a.Loop()
	}
}

// view is what one loop knows of a group. Its minimum and maximum are read once.
type view struct {
	*hetzner.NodeGroup
	min, max, target int
	// nodes leaves out those that are still starting, and those that are being deleted.
	nodes []member
	// registered holds the provider ids of all its Nodes.
	registered []string
	instances  []hetzner.Instance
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
	a.advanceDeletions()
	views := a.observe()
	for _, v := range views {
		a.handleFailures(v)
	}
	if !a.clusterHealthy() {
		a.unneeded = nil
		return
	}
	pods := a.podsToHelp(views)
	tooNew := len(pods) > 0 && !slices.ContainsFunc(pods, func(p *Pod) bool { return time.Since(p.Created) >= newPodDelay })
	if len(pods) > 0 && !tooNew {
		a.scaleUp(views, pods)
	}
	if !a.ScaleDownDisabled {
		a.scaleDown(views, tooNew)
	}
	if a.EnforceMinimum {
		for _, v := range views {
			if short := min(v.min-v.TargetSize(), a.roomInCluster(views)); short > 0 && !a.backedOff(v) {
				a.increase(v, short)
			}
		}
	}
}

// clusterHealthy is false while more than three Nodes, and more than 45 % of all, are unready.
func (a *Autoscaler) clusterHealthy() bool {
	unready := 0
	for _, h := range a.hosts {
		if h.dead && !hasTaint(h.node, DeletionTaint) {
			unready++
		}
	}
	return unready <= 3 || 100*unready <= 45*(len(a.hosts)+1)
}

// overGRPC returns as much of a Node as the protocol carries.
func overGRPC(node *corev1.Node) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels, Annotations: node.Annotations},
		Spec:       corev1.NodeSpec{ProviderID: node.Spec.ProviderID},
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
		g := a.Provider.NodeGroupForNode(overGRPC(h.node))
		if _, seen := a.Shown[h.id]; !seen && (g != nil || h.node.Spec.ProviderID != ProviderID(h.id)) {
			a.Shown[h.id] = time.Now()
		}
		at := slices.IndexFunc(views, func(v *view) bool { return g != nil && v.ID() == g.ID() })
		if at < 0 {
			continue
		}
		views[at].registered = append(views[at].registered, h.node.Spec.ProviderID)
		if (h.stage == started || h.dead) && !beingDeleted(h.node) {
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
// A copy keeps all taints but its own, status taints, and those that reflect a Node's conditions.
func (a *Autoscaler) chooseTemplates(views []*view) {
	templates, copied := map[string]*corev1.Node{}, map[string]bool{}
	for _, v := range views {
		at := slices.IndexFunc(v.nodes, func(m member) bool {
			return !m.dead && !m.node.Spec.Unschedulable && !hasTaint(m.node, DeletionTaint) && time.Since(m.readyAt) > stabilizationDelay
		})
		switch id := v.ID(); {
		case at >= 0:
			node := new(*v.nodes[at].node)
			node.Spec.Taints = slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(t corev1.Taint) bool {
				condition := strings.HasPrefix(t.Key, "node.") && strings.Contains(t.Key, "kubernetes.io/")
				return condition || t.Key == candidateTaint || strings.HasPrefix(t.Key, StatusTaintPrefix)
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
