package harness

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// tolerationTime is how long an ordinary pod stays on a Node that is not Ready.
const tolerationTime = 5 * time.Minute

// Evictor is what took a pod off its node.
type Evictor string

// The evictors. The first two use the Eviction API.
const (
	ByProvider   Evictor = "provider"
	ByAutoscaler Evictor = "autoscaler"
	// ByKubernetes is the removal of a pod whose Node is dead or has been deleted.
	ByKubernetes Evictor = "kubernetes"
)

// Eviction is a pod's loss of its node.
type Eviction struct {
	Time time.Time
	Pod  *Pod
	// Server is the id of the node's server.
	Server int64
	By     Evictor
}

// stoppingPod is a pod that has been deleted and still takes room on its node.
type stoppingPod struct {
	*Pod
	name    string
	deleted time.Time
}

// overdue is when the autoscaler stops waiting for the pod.
func (s stoppingPod) overdue() bool { return time.Since(s.deleted) > 2*s.gracePeriod()+30*time.Second }

// Submit adds n copies of a pod.
func (c *Cluster) Submit(n int, pod Pod) (replicas []*Pod) {
	pod.Owner, pod.Workload, pod.Created = cmp.Or(pod.Owner, ReplicaSet), cmp.Or(pod.Workload, DefaultWorkload), cmp.Or(pod.Created, time.Now())
	for range n {
		p := new(pod)
		c.made++
		p.firstName = fmt.Sprintf("pod-%06d", c.made)
		c.create(p)
		p.born = p.Created
		if p.LocalVolume {
			c.api.save(claims, claimOf(p.claimName(), ""))
		}
		replicas = append(replicas, p)
	}
	c.api.scale(pod.Workload, int32(n))
	return replicas
}

// create makes a replica's first pod, or a successor.
func (c *Cluster) create(p *Pod) {
	p.Name, p.born, p.published = p.firstName, time.Now(), unpublished
	p.uid = types.UID(p.Name)
	if p.Moves > 0 {
		p.uid = types.UID(fmt.Sprint(p.Name, "-", p.Moves))
	}
	if p.Owner != StatefulSet {
		p.Name = string(p.uid)
	}
	c.Waiting = append(c.Waiting, p)
}

// Finish removes pods at once, with their volumes and without successors.
func (c *Cluster) Finish(replicas ...*Pod) {
	for _, p := range slices.Clone(replicas) {
		if p.finished {
			continue
		}
		p.finished = true
		if p.host != nil {
			p.host.remove(p)
			p.host = nil
		}
		c.Waiting = slices.DeleteFunc(c.Waiting, func(other *Pod) bool { return other == p })
		c.api.erase(pods, p.Name)
		c.api.scale(p.Workload, -1)
		if p.LocalVolume {
			c.api.erase(claims, p.claimName())
			c.api.erase(volumes, p.claimName())
		}
	}
}

// AddDaemonSet puts a pod of that size on every node, present and future.
func (c *Cluster) AddDaemonSet(name string, millicores, mib int64) {
	template := Pod{Owner: daemonSet, Workload: name, Millicores: millicores, MiB: mib, Tolerant: true}
	c.daemons = append(c.daemons, template)
	pod := template.Object()
	c.api.save(daemonSets, &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: name, UID: types.UID(name)},
		Spec: appsv1.DaemonSetSpec{
			Selector: workloadSelector(name), Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec},
		},
	})
}

// Evicted counts the evictions of the given pods, or of all pods if none is given.
func (c *Cluster) Evicted(by Evictor, replicas ...*Pod) int {
	return c.countEvictions(func(e Eviction) bool { return e.By == by && (len(replicas) == 0 || slices.Contains(replicas, e.Pod)) })
}

// EvictedOf counts the evictions of a workload's pods.
func (c *Cluster) EvictedOf(by Evictor, workload string) int {
	return c.countEvictions(func(e Eviction) bool { return e.By == by && e.Pod.Workload == workload })
}

func (c *Cluster) countEvictions(match func(Eviction) bool) (n int) {
	for _, e := range c.Evictions {
		if match(e) {
			n++
		}
	}
	return n
}

// Stranded returns the pods that once had a node and are now Pending.
func (c *Cluster) Stranded() []*Pod {
	return slices.DeleteFunc(slices.Clone(c.Waiting), func(p *Pod) bool { return p.Moves == 0 })
}

// syncPods does the work of the controllers and the kubelets.
func (c *Cluster) syncPods() {
	for _, request := range c.api.takeEvictions() {
		c.actOn(request)
	}
	for _, h := range c.hosts {
		for _, p := range slices.Clone(h.pods) {
			switch {
			case p.Duration > 0 && time.Since(p.Placed) >= p.Duration:
				c.Finish(p)
			case h.dead && !p.Tolerant && time.Since(h.deadSince) >= tolerationTime:
				edit(c.api, pods, p.Name, markDeleted)
				c.stop(p, ByKubernetes, time.Now())
			default:
				c.publish(p)
			}
		}
		if h.runs() {
			c.endStopping(h, func(s stoppingPod) bool { return time.Since(s.deleted) >= s.StopTime })
		}
		c.syncDaemons(h)
	}
}

func (c *Cluster) actOn(request evictionRequest) {
	evicted := func(p *Pod) bool { return p.uid == request.uid }
	for _, h := range c.hosts {
		if at := slices.IndexFunc(h.pods, evicted); at >= 0 {
			c.stop(h.pods[at], request.by, request.time)
			return
		}
		c.False(slices.ContainsFunc(h.daemons, evicted), "the DaemonSet's pod %s was evicted", request.uid)
	}
	c.False(slices.ContainsFunc(c.Waiting, evicted), "the pod %s was evicted while it had no node", request.uid)
}

// stop takes a deleted pod out of service.
func (c *Cluster) stop(p *Pod, by Evictor, deleted time.Time) {
	h := p.host
	h.remove(p)
	h.take(p, 1)
	h.stopping = append(h.stopping, stoppingPod{p, p.Name, deleted})
	eviction := Eviction{deleted, p, h.id, by}
	c.Evictions = append(c.Evictions, eviction)
	c.Note(fmt.Sprintf("%s: evict %s from %s", by, p.Name, h.name))
	p.host = nil
	p.Moves++
	if c.OnEviction != nil {
		c.OnEviction(eviction)
	}
	if p.replacedAtOnce() {
		c.create(p)
	}
}

func (p *Pod) replacedAtOnce() bool { return p.Owner == ReplicaSet || p.Owner == Job }

// endStopping removes those of a node's stopping pods that have ended.
func (c *Cluster) endStopping(h *host, ended func(stoppingPod) bool) {
	h.stopping = slices.DeleteFunc(h.stopping, func(s stoppingPod) bool {
		if !ended(s) {
			return false
		}
		h.take(s.Pod, -1)
		c.api.erase(pods, s.name)
		if s.Owner == NoOwner {
			c.Finish(s.Pod)
		}
		if !s.finished && !s.replacedAtOnce() {
			c.create(s.Pod)
		}
		return true
	})
}

// collectPods removes the pods of a Node that has been deleted.
func (c *Cluster) collectPods(h *host) {
	for _, p := range slices.Clone(h.pods) {
		c.stop(p, ByKubernetes, time.Now())
	}
	c.endStopping(h, func(stoppingPod) bool { return true })
	for _, p := range h.daemons {
		c.api.erase(pods, p.Name)
	}
}

func (c *Cluster) syncDaemons(h *host) {
	for _, p := range c.daemons[len(h.daemons):] {
		p.Name, p.host, p.born = p.Workload+"-"+h.name, h, time.Now()
		p.uid = types.UID(p.Name)
		h.daemons = append(h.daemons, &p)
		h.take(&p, 1)
	}
	for _, p := range h.daemons {
		c.publish(p)
	}
}

// publish tells the API of a change in the pod's state. It keeps an eviction that has just been granted.
func (c *Cluster) publish(p *Pod) {
	if p.published == unpublished {
		c.api.save(pods, p.Object())
	} else if p.published != p.state() {
		edit(c.api, pods, p.Name, func(pod *corev1.Pod) { pod.Spec.NodeName, pod.Status = p.NodeName(), p.status() })
	}
	p.published = p.state()
}
