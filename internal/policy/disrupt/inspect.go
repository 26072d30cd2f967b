package disrupt

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/podview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/nodetemplate"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
)

const (
	// routineInspection keeps the status of a node that waits up to date.
	routineInspection = 10 * time.Minute
	// deadInspection finds a server in rescue before the autoscaler removes it.
	deadInspection = 4 * time.Minute
	// blockedInspection is for a node that could go but for a lasting blocker.
	blockedInspection = time.Minute
)

// Contents is a fresh read of a Node, and of all that decides whether its pods can move.
type Contents struct {
	// Move lacks Pods. Without a successor it lacks To as well, and Drivers are those of From.
	fit.Move
	Budgets []policyv1.PodDisruptionBudget
	// Attached counts the volumes that are attached to From. It is read only once its pods have gone.
	Attached int
}

// inspection is the latest look at what runs on a node.
type inspection struct {
	blocker string
	// misfits says for each offering that cannot take the node's pods why not.
	misfits map[model.Offering]string
	// thorough is set if the server was read too, as it must be before a command begins.
	thorough bool
	// proposal is what the node is inspected for.
	proposal             Proposal
	askedAt, inspectedAt time.Time

	blockedSince time.Time
	toldOfBlock  bool
	// lastFailure says why the node's last command was given up.
	lastFailure string
}

// inspections picks the nodes to look at in one loop: one that could go now, and one for the status.
type inspections struct{ urgent, routine *candidate }

// consider reports whether the candidate's inspection is fresh enough to begin by, and otherwise asks for one when that is due.
func (i *inspections) consider(s *step, c candidate, couldGo bool) (fresh bool) {
	r, life := c.record, min(s.sinceLastLoop, blindAfter)+15*time.Second
	if r.proposal.Reason != c.Reason || partnerOf(r.proposal) != partnerOf(c.Proposal) {
		r.blocker, r.misfits, r.askedAt, r.inspectedAt = "", nil, time.Time{}, time.Time{}
	}
	blocked := s.blocker(c, true) != ""
	if couldGo && !blocked && r.thorough && s.now.Sub(r.inspectedAt) <= life {
		return true
	}
	slot, interval := &i.routine, routineInspection
	if couldGo {
		slot, interval = &i.urgent, 5*time.Second
	} else if c.Dead && !blocked {
		interval = deadInspection
	}
	if couldGo && (r.toldOfBlock || (blocked && c.Kind == Saving)) {
		interval = blockedInspection
	}
	// A node that is not known to be blocked goes first, so that those which are hold up no other.
	if other := *slot; s.now.Sub(r.askedAt) >= interval && (other == nil || (other.record.toldOfBlock && r.askedAt.Before(other.record.askedAt)) ||
		(!other.record.blockedSince.IsZero() && !blocked)) {
		*slot = &c
	}
	return false
}

func (i *inspections) send(s *step) {
	for _, c := range []*candidate{i.urgent, i.routine} {
		if c == nil {
			continue
		}
		r := c.record
		r.askedAt, r.inspectedAt, r.proposal = s.now, time.Time{}, c.Proposal
		r.thorough = c == i.urgent && !r.toldOfBlock
		inspect := Inspect{Server: c.ID, Node: c.Kube.Name, ReadServer: r.thorough, ReadHistory: c.Dead && !r.toldOfBlock}
		if c.Partner != nil {
			r.proposal.Partner = new(*c.Partner) // The snapshot is reused.
			inspect.Partners = []string{c.Partner.Kube.Name}
		}
		s.do(inspect)
	}
}

func partnerOf(proposal Proposal) int64 {
	if proposal.Partner == nil {
		return 0
	}
	return proposal.Partner.ID
}

// Inspected takes in what is on a node, or the error that kept it from being read.
func (q *Queue) Inspected(p *Pool, n *Node, contents Contents, err error, now time.Time) {
	r := q.records[n.ID]
	if r == nil || r.proposal.Reason == "" {
		return
	}
	proposal := r.proposal
	r.inspectedAt, r.misfits = now, nil
	if err != nil {
		r.blocker = "cannot " + err.Error()
		return
	}
	r.blocker = rulesFor(p.Project, proposal, contents).Blocker(contents.From.Pods, now)
	if proposal.Kind == Repair {
		return // Its pods do not run, so they lose nothing.
	}
	move := contents.Move
	move.Pods, _ = splitPods(contents.From.Pods, now)
	r.misfits = map[model.Offering]string{}
	for _, o := range p.offersFor(proposal, n) {
		move.To = fit.Node{Node: expectedNode(p.Template(o.Named()), contents.From.Node)}
		if obstacle := move.Obstacle(); obstacle != "" {
			r.misfits[o.Offering] = obstacle
		}
	}
}

// expectedNode adds to a template what only a real node of the same type shows: its
// extended resources, and the little memory that the template leaves out to be safe.
func expectedNode(template, old *corev1.Node) *corev1.Node {
	const safetyMargin = 100 << 20
	node := fit.NewNode(nodetemplate.Describe(template))
	if node.Labels[corev1.LabelInstanceTypeStable] != old.Labels[corev1.LabelInstanceTypeStable] {
		return node
	}
	for name, has := range old.Status.Allocatable {
		promised, known := node.Status.Allocatable[name]
		if !known || (name == corev1.ResourceMemory && has.Value() <= promised.Value()+safetyMargin) {
			node.Status.Allocatable[name] = has
		}
	}
	return node
}

func rulesFor(project *offering.Project, proposal Proposal, contents Contents) fit.Rules {
	rules := fit.Rules{Eviction: project.Flags.Eviction, Caution: proposal.Caution, Budgets: contents.Budgets, Workloads: map[types.UID]podview.Workload{}}
	for _, pod := range contents.From.Pods {
		rules.Workloads[fit.Owner(pod)] = project.Pods.Workload(fit.Owner(pod))
	}
	return rules
}

// splitPods returns the pods that have yet to be evicted, and those that are stopping.
func splitPods(pods []*corev1.Pod, now time.Time) (running, stopping []*corev1.Pod) {
	for _, pod := range pods {
		switch {
		case fit.IsDaemon(pod) || fit.Overdue(pod, now):
		case pod.DeletionTimestamp != nil:
			stopping = append(stopping, pod)
		default:
			running = append(running, pod)
		}
	}
	return running, stopping
}
