package disrupt

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/podview"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/fit"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
)

const (
	// obstaclePatience lets a new node's storage driver start, and a pod that took the room end.
	obstaclePatience = 3 * time.Minute
	// strandedPatience is how long an evicted pod's successor may wait before the old node is opened to it again.
	strandedPatience = 45 * time.Second
	// settleTime lets the controller of the last pod make its successor.
	settleTime = 2 * time.Second
	// detachPatience bounds the wait for volumes, which Hetzner detaches at the delete anyway.
	detachPatience = 2 * time.Minute
)

// drain is the progress of a command's evictions.
type drain struct {
	cordoned bool
	evicted  []evicted
	// before holds the counts of each workload from before its first eviction.
	before map[types.UID]podview.Workload
	// podsUnready is set while the moved pods have nodes and do not serve.
	podsUnready bool
	// waitsFor says what holds it up, since stuckSince if that is an obstacle.
	waitsFor   string
	stuckSince time.Time
	// emptySince is when the node was first seen without pods.
	emptySince time.Time
	done       bool
	failure    string
}

type evicted struct {
	name       string
	uid, owner types.UID
}

// DrainStep is what a drain needs next.
type DrainStep struct {
	Do DrainVerb
	// Pod is to be evicted, with so long to stop.
	Pod   *corev1.Pod
	Grace time.Duration
}

// DrainVerb names a step.
type DrainVerb uint8

// The verbs. After any but Stop, the Node is read again.
const (
	Pause DrainVerb = iota
	Cordon
	Evict
	Stop
)

// Drains reports whether the command's drain is to go on.
func (q *Queue) Drains(c *Command) bool {
	return q.commandOf(c.Server) == c && c.Stage == Draining && !c.drain.done && c.drain.failure == ""
}

// NextStep judges a fresh read of the command's nodes. A node without a successor is deleted as soon as it is drained.
func (q *Queue) NextStep(c *Command, project *offering.Project, contents Contents, now time.Time) (DrainStep, []Action) {
	if !q.Drains(c) {
		return DrainStep{Do: Stop}, nil
	}
	if doubt := doubt(project, now); doubt != "" || now.After(c.Deadline) {
		return DrainStep{Do: Pause}, nil
	}
	step := c.drain.next(c, project, contents, now)
	// Until both nodes of a merge are cordoned, a pod could move from one to the other.
	if other := q.commandOf(cmp.Or(c.leader, c.follower)); step.Do == Evict && other != nil && other.Stage != Undoing && !other.drain.cordoned {
		return c.drain.wait("the node that it is merged with is not cordoned yet"), nil
	}
	if c.drain.done && !c.buys {
		q.removals--
		return step, []Action{c.delete(0)}
	}
	return step, nil
}

// Evicted records that a pod's eviction was accepted.
func (c *Command) Evicted(pod *corev1.Pod) {
	c.drain.waitsFor, c.drain.stuckSince = "", time.Time{}
	c.drain.evicted = append(c.drain.evicted, evicted{fit.Name(pod), pod.UID, fit.Owner(pod)})
}

// Failed records a request of the drain that has failed.
func (c *Command) Failed(err error, now time.Time) {
	c.drain.stuck("cannot "+err.Error(), obstaclePatience, now)
}

// Postponed records a failed request. Unlike Failed, it lets the drain retry until the command's deadline.
func (c *Command) Postponed(err error) { c.drain.wait(err.Error()) }

func (d *drain) next(c *Command, project *offering.Project, contents Contents, now time.Time) DrainStep {
	rules := rulesFor(project, c.Proposal, contents)
	running, stopping := splitPods(contents.From.Pods, now)
	tainted := model.Node{Taints: contents.From.Spec.Taints}
	d.cordoned = tainted.HasTaint(model.DrainTaint)
	// The node is held from the command's start, so this read shows any deletion that the autoscaler has begun.
	if !d.cordoned && autoscaler.Draining(tainted) && !c.takesOver {
		return d.wait("the autoscaler removes it")
	}
	if c.Dead { // Its pods cannot stop. They go when the Node does.
		if blocker := rules.Blocker(contents.From.Pods, now); blocker != "" {
			return d.stuck(blocker, obstaclePatience, now)
		}
		running, stopping = nil, nil
	}
	if step, waits := d.awaitSuccessors(project.Pods, len(stopping) > 0, now); waits {
		return step
	}
	if len(running) > 0 && c.needsWindow() && (!c.window.Open || !now.Before(c.window.Until)) {
		return d.wait("its window has closed")
	}
	if len(running) > 0 && !c.buys {
		return d.wait(fit.Name(running[0]) + " has arrived") // The next loop undoes the command.
	}
	if obstacle := obstacleTo(running, stopping, rules, contents, now); obstacle != "" && len(stopping) > 0 {
		return d.wait(obstacle)
	} else if obstacle != "" {
		return d.stuck(obstacle, obstaclePatience, now)
	}
	if !d.cordoned {
		return DrainStep{Do: Cordon}
	}
	if len(running) > 0 {
		return d.evictOne(running, rules)
	}
	if len(stopping) > 0 {
		return d.wait(fit.Name(stopping[0]) + " is stopping")
	}
	// The old node stays until the moved pods serve, so that a new node on which they cannot stops a roll.
	unready := slices.IndexFunc(d.evicted, func(pod evicted) bool {
		workload, before := project.Pods.Workload(pod.owner), d.before[pod.owner]
		return workload.Ready < before.Ready && workload.Pods-workload.Ready > before.Pods-before.Ready
	})
	d.podsUnready = unready >= 0
	if d.podsUnready {
		return d.wait("the replacement for " + d.evicted[unready].name + " is not Ready")
	}
	return d.finish(c, contents, now)
}

// awaitSuccessors holds the drain until every evicted pod's successor has a node.
func (d *drain) awaitSuccessors(pods *podview.View, anyStopping bool, now time.Time) (DrainStep, bool) {
	for _, pod := range d.evicted {
		switch workload, before := pods.Workload(pod.owner), d.before[pod.owner]; {
		case pods.Runs(pod.uid):
			return d.wait("the eviction of " + pod.name + " is not visible yet"), true
		case workload.Unschedulable > before.Unplaced && !anyStopping: // A stopping pod may still hold what its successor needs.
			return d.stuck("the replacement for "+pod.name+" cannot be scheduled; `kubectl describe pod` says why", strandedPatience, now), true
		case workload.Unplaced > before.Unplaced:
			return d.wait("the replacement for " + pod.name + " has no node yet"), true
		}
	}
	return DrainStep{}, false
}

// obstacleTo says why not all of the remaining pods can move, or is empty.
func obstacleTo(running, stopping []*corev1.Pod, rules fit.Rules, contents Contents, now time.Time) string {
	if len(running) == 0 {
		return ""
	}
	for _, pod := range running {
		if why := rules.Forbids(pod, now); why != "" {
			return why
		}
	}
	move := contents.Move
	move.Pods = slices.Concat(running, slices.DeleteFunc(slices.Clone(stopping), fit.ReplacedAtOnce))
	return move.Obstacle()
}

// evictOne takes the pod of the lowest priority that its workload can spare, as the autoscaler does.
func (d *drain) evictOne(running []*corev1.Pod, rules fit.Rules) DrainStep {
	if d.before == nil {
		d.before = map[types.UID]podview.Workload{}
	}
	priority := func(pod *corev1.Pod) int32 { return *cmp.Or(pod.Spec.Priority, new(int32)) }
	slices.SortStableFunc(running, func(a, b *corev1.Pod) int { return cmp.Compare(priority(a), priority(b)) })
	for _, pod := range running {
		if rules.Delays(pod) == "" {
			if _, known := d.before[fit.Owner(pod)]; !known {
				d.before[fit.Owner(pod)] = rules.Workloads[fit.Owner(pod)]
			}
			d.emptySince = time.Time{}
			return DrainStep{Do: Evict, Pod: pod, Grace: min(fit.Grace(pod), rules.Grace())}
		}
	}
	return d.wait(rules.Delays(running[0]))
}

func (d *drain) finish(c *Command, contents Contents, now time.Time) DrainStep {
	d.emptySince = cmp.Or(d.emptySince, now)
	claims := 0
	for _, daemon := range contents.From.Pods {
		claims += len(fit.Claims(daemon))
	}
	switch waited := now.Sub(d.emptySince); {
	case c.Dead:
	case c.buys && waited < settleTime:
		return d.wait("its last pod has just gone")
	case contents.Attached > claims && waited < detachPatience:
		return d.wait("its volumes are still attached")
	}
	d.waitsFor, d.done = "", true
	return DrainStep{Do: Stop}
}

// wait is for what passes by itself. Only the command's deadline ends it.
func (d *drain) wait(why string) DrainStep {
	d.waitsFor, d.stuckSince = why, time.Time{}
	return DrainStep{Do: Pause}
}

// stuck gives the drain up once it has met nothing but obstacles for so long.
func (d *drain) stuck(why string, patience time.Duration, now time.Time) DrainStep {
	d.waitsFor, d.stuckSince = why, cmp.Or(d.stuckSince, now)
	if now.Sub(d.stuckSince) < patience {
		return DrainStep{Do: Pause}
	}
	d.failure = why
	return DrainStep{Do: Stop}
}
