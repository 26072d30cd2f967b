package test

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

const (
	// mostMoves allows for a scale-down and a roll, in each of which a pod may land on the next node to go.
	mostMoves = 4
	// mostAttempts is per node. One more is allowed for each hour.
	mostAttempts = 3
)

// record is what has happened in a run, as seen from outside the provider.
type record struct {
	foreign []int64
	// moves counts each pod's evictions since the last change of the demand, the settings or the nodes.
	moves map[*harness.Pod]int
	// freshAt is the last reload, restart or change of leader, any of which may end a back-off.
	freshAt time.Time
	// pausedFrom is when pool a's pause must act, and zero if it need not.
	pausedFrom time.Time
	// requested holds the servers whose replacement the user has asked for.
	requested map[int64]bool

	// down holds since when each node is cut off, and outages the times that have ended.
	down    map[int64]time.Time
	outages []outage
	wasDown map[int64]bool
	// takenOut holds since when the owner has each server switched off or in rescue.
	takenOut map[int64]time.Time
	cordoned map[int64]bool
	// goneWhenDrained holds when the user deleted each Node that the provider had drained, and so could not mark for deletion.
	goneWhenDrained map[int64]time.Time

	// released holds the instances that the autoscaler asked to delete and was not refused.
	released map[string]bool
	// drainedUntil holds the nodes that it drained, with the time at which it put them back to use.
	drainedUntil map[string]time.Time
	// letGo holds the servers that a provider may have had reason to take for a neighbour's.
	letGo map[int64]bool
	// removedAlive holds the servers with a working Node that the provider deleted of its own accord.
	removedAlive map[int64]bool

	// bought holds the names of all servers, and unexplained counts those that only an order can explain.
	bought      map[string]bool
	unexplained int
	// successors holds the servers that were bought for each server.
	successors map[int64][]int64
	wasReady   map[int64]bool
	// working counts pool a's nodes in each of the last steps.
	working []int

	checkedDeletions int
}

type outage struct {
	server   int64
	from, to time.Time
}

func newRecord() record {
	return record{
		down: map[int64]time.Time{}, wasDown: map[int64]bool{}, takenOut: map[int64]time.Time{}, cordoned: map[int64]bool{}, requested: map[int64]bool{},
		released: map[string]bool{}, drainedUntil: map[string]time.Time{}, letGo: map[int64]bool{}, removedAlive: map[int64]bool{},
		moves: map[*harness.Pod]int{}, bought: map[string]bool{}, successors: map[int64][]int64{}, wasReady: map[int64]bool{},
		goneWhenDrained: map[int64]time.Time{},
	}
}

func (c *chaos) checkInvariants() {
	synctest.Wait()
	c.checkTargets()
	c.checkDeletions()
	c.checkPurchases()
	c.checkSizes()
	c.checkAttempts()
	for id := range c.cordoned {
		c.True(c.Node(id) == nil || c.Node(id).Spec.Unschedulable, "the user's cordon of server %d was lifted", id)
	}
}

func poolOf(s sim.Server) string { return s.Labels[harness.PoolLabel] }

func isReady(node *corev1.Node) bool {
	return node != nil && node.Status.Conditions[0].Status == corev1.ConditionTrue
}

func hasTaint(node *corev1.Node, prefix string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return strings.HasPrefix(t.Key, prefix) })
}

func (c *chaos) nodeUpdates() []harness.NodeUpdate {
	if !c.access {
		return nil
	}
	return c.Kubernetes.NodeUpdates()
}

// everServer also finds a server that has gone.
func (c *chaos) everServer(id int64) sim.Server {
	servers := c.Cloud.Created()
	return servers[slices.IndexFunc(servers, func(s sim.Server) bool { return s.ID == id })]
}

func (c *chaos) watchedDelete(g *hetzner.NodeGroup, node *corev1.Node) error {
	id, began := node.Spec.ProviderID, time.Now()
	reason := node.Annotations["k8s.io/cluster-autoscaler/fake-node-reason"]
	err := g.DeleteNodes(harness.One(node))
	c.Note(fmt.Sprintf("autoscaler: delete %s (%s): %v", id, reason, err))
	c.LessOrEqual(time.Since(began), 3*time.Second)
	switch {
	case err != nil, reason == "create-error":
	case reason == "":
		c.drainedUntil[id] = time.Time{}
	default:
		c.released[id] = true
	}
	return err
}

// givenUp reports whether the autoscaler has given the server up, under either of its ids.
func (c *chaos) givenUp(s sim.Server) bool {
	return c.released[harness.ProviderID(s.ID)] || c.released[model.AliasPrefix+s.Name]
}

func (c *chaos) mayBeLetGo(s sim.Server) bool {
	if node := c.Node(s.ID); node == nil || node.Spec.ProviderID != harness.ProviderID(s.ID) {
		c.letGo[s.ID] = c.letGo[s.ID] || time.Since(s.Created) > 14*time.Minute || c.givenUp(s)
	}
	return c.letGo[s.ID]
}

// outdated is false for a server from upstream's provider, which cannot be compared.
func (c *chaos) outdated(s sim.Server) bool {
	return poolOf(s) == "a" && !s.ByHand && !strings.Contains(s.UserData, c.editionMark())
}

// mayRoll adds the servers from upstream's provider whose type is missing from some menus.
func (c *chaos) mayRoll(s sim.Server) bool {
	return c.rolls && (c.outdated(s) || (s.ByHand && s.ServerType != "cx23"))
}

// replaceable reports whether the scenario gives a reason to replace the server.
func (c *chaos) replaceable(s sim.Server) bool {
	fallback := poolOf(s) == "a" && s.ServerType != "cx23" && !c.oldPrices
	consolidated := poolOf(s) == "a" && c.consolidates && !c.oldPrices
	return c.flags.ScaleDownEnabled && (c.wasDown[s.ID] || c.requested[s.ID] || fallback || consolidated || c.mayRoll(s))
}

// checkTargets: the autoscaler is told the truth about the size of each group.
func (c *chaos) checkTargets() {
	for _, g := range c.Provider.NodeGroups() {
		instances := slices.DeleteFunc(g.Nodes(), func(i hetzner.Instance) bool { return i.State == hetzner.InstanceDeleting })
		c.Len(instances, g.TargetSize(), "the target of %s is not the number of its instances", g.ID())
		c.LessOrEqual(g.MinSize(), g.MaxSize())
		for _, instance := range instances {
			if instance.State == hetzner.InstanceCreating && !slices.Contains(c.staleIDs, instance.ID) {
				c.staleIDs = append(c.staleIDs, instance.ID)
			}
		}
	}
}

// checkDeletions: a server is deleted only if its launch failed, or if the autoscaler or the provider drained it.
func (c *chaos) checkDeletions() {
	deletions := c.Cloud.Deletions()
	for _, d := range deletions[c.checkedDeletions:] {
		s := d.Server
		if until, drained := c.drainedUntil[harness.ProviderID(s.ID)]; d.By != sim.ByAPI || (drained && (until.IsZero() || d.Time.Before(until))) {
			continue
		}
		c.NotContains(c.foreign, s.ID, "a foreign server was deleted")
		if decided := cmp.Or(c.taintedForDeletion(s), c.goneWhenDrained[s.ID]); !decided.IsZero() {
			c.checkOwnDeletion(d, decided)
			continue
		}
		if shown, ok := c.Shown[s.ID]; ok {
			c.True(shown.After(d.Time.Add(-maxLateness)), "%s was deleted without a drain", s.Name)
		}
		late := d.Time.Sub(s.Created) >= 5*time.Minute && (s.RunningSince.IsZero() || d.Time.Sub(s.RunningSince) < maxLateness)
		c.True(s.Failed || s.Stuck || late || c.givenUp(s), "healthy server %s was deleted", s.Name)
	}
	c.checkedDeletions = len(deletions)
}

// taintedForDeletion returns when the provider last left the autoscaler's taint on the server's Node.
func (c *chaos) taintedForDeletion(s sim.Server) time.Time {
	for _, u := range slices.Backward(c.nodeUpdates()) {
		if u.After.Name == s.Name && hasTaint(u.After, harness.DeletionTaint) {
			return u.Time
		}
	}
	return time.Time{}
}

// checkOwnDeletion judges by the time of the decision, since the request may be retried for minutes.
func (c *chaos) checkOwnDeletion(d sim.Deletion, decided time.Time) {
	s := d.Server
	c.True(c.flags.ScaleDownEnabled, "%s was deleted although scale-down is off", s.Name)
	if since, out := c.takenOut[s.ID]; out {
		c.Less(decided.Sub(since), maxLateness, "%s was deleted while its owner worked on it", s.Name)
	}
	for _, pod := range c.PodsOn(s.ID) {
		c.False(pod.LocalVolume, "%s was deleted with a local volume", s.Name)
	}
	wait := c.flags.UnreadyTime
	if poolOf(s) == "a" {
		wait = notReadyFor
	}
	dead := slices.ContainsFunc(append(c.outages, outage{s.ID, c.down[s.ID], time.Now()}), func(o outage) bool {
		return o.server == s.ID && !o.from.IsZero() && decided.Sub(o.from) >= wait-time.Second && decided.Sub(o.to) < maxLateness
	})
	c.removedAlive[s.ID] = !dead && !d.Undone
}

// checkEviction: the provider evicts only what the autoscaler would, for a reason, and with a new node Ready.
// Whoever evicts, no pod hops from node to node.
func (c *chaos) checkEviction(e harness.Eviction) {
	pod, s := e.Pod, c.everServer(e.Server)
	c.checkDeletions()
	c.checkPurchases()
	c.checkEvictionTime(e, s)
	if e.By == harness.ByKubernetes {
		c.False(c.removedAlive[s.ID] && !pod.Tolerant, "%s was deleted with its pod %s", s.Name, pod.Name)
		return
	}
	// A pod that tolerates every taint returns to the node that the autoscaler is deleting, which no provider can prevent.
	if !pod.Tolerant || e.By == harness.ByProvider {
		c.moves[pod]++
	}
	c.LessOrEqual(c.moves[pod], mostMoves, "%s hops from node to node", pod.Name)
	if e.By != harness.ByProvider || c.wasDown[s.ID] {
		return
	}
	stays := pod.Pinned || pod.EmptyDir || pod.LocalVolume || pod.Tolerant || pod.Owner == harness.Operator || pod.Owner == harness.NoOwner
	c.False(stays, "%s must not be evicted: %+v", pod.Name, *pod)
	c.True(c.replaceable(s), "%s was evicted from %s, which has no reason to go", pod.Name, s.Name)
	c.True(slices.ContainsFunc(c.successors[s.ID], func(id int64) bool { return c.wasReady[id] }), "%s was evicted before a new node was Ready", pod.Name)
	c.True(pod.Owner != harness.Job || c.requested[s.ID] || c.mayRoll(s), "the Job's pod %s was evicted to save money", pod.Name)
}

// checkPurchases: a server is bought on an order, for the minimum, or to replace one that has a reason to go.
func (c *chaos) checkPurchases() {
	working := 0
	for _, s := range c.Cloud.Created() {
		node := c.Node(s.ID)
		c.wasReady[s.ID] = c.wasReady[s.ID] || isReady(node)
		if poolOf(s) == "a" && !s.Gone && isReady(node) && !c.mayBeLetGo(s) && !hasTaint(node, harness.DeletionTaint) {
			working++
		}
		if s.ByHand || c.bought[s.Name] { // A name is bought again only if its first server vanished before we could find it.
			continue
		}
		c.bought[s.Name] = true
		c.Contains(s.UserData, harness.JoinToken, "a server was bought from a broken file")
		if old, err := strconv.ParseInt(s.Labels[model.ReplacesLabel], 10, 64); err == nil {
			c.True(c.replaceable(c.everServer(old)), "%s was bought for server %d, which has no reason to go", s.Name, old)
			c.successors[old] = append(c.successors[old], s.ID)
			if merged, err := strconv.ParseInt(s.Labels[model.AlsoReplacesLabel], 10, 64); err == nil {
				c.True(c.consolidates, "%s was bought for a merge", s.Name)
				c.successors[merged] = append(c.successors[merged], s.ID)
			}
		} else if poolOf(s) != "a" || slices.Min(append(c.working, poolMaxima["a"])) >= c.minimum {
			c.unexplained++
		}
	}
	c.working = append(c.working[max(0, len(c.working)-5):], working)
	c.LessOrEqual(c.unexplained, c.Ordered, "more servers were bought than asked for")
}

// checkSizes: no pool is above its cap, or above its maximum but for the surge of a replacement.
func (c *chaos) checkSizes() {
	returned := map[int64]bool{}
	for _, d := range c.Cloud.Deletions() {
		returned[d.Server.ID] = d.Undone // Hetzner said that it was gone, so its place was given away.
	}
	sizes, editions, euros := map[string]int{}, map[string]bool{}, 0.0
	for _, s := range c.poolServers() {
		if poolOf(s) == "a" && !s.ByHand {
			editions[s.UserData] = true
		}
		if returned[s.ID] || c.mayBeLetGo(s) {
			continue
		}
		if sizes[poolOf(s)]++; poolOf(s) == "a" {
			euros += typeFacts[s.ServerType].euros
		}
	}
	c.LessOrEqual(euros, c.cap, "pool a is above its cap")
	for pool, limit := range poolMaxima {
		if pool == "a" && (c.consolidates || len(c.requested) > 0 || (c.rolls && len(editions) > 1)) {
			limit += maxSurge
		}
		c.LessOrEqual(sizes[pool], limit, "pool %s is above its maximum", pool)
	}
}

// checkAttempts: a node that does not go is tried less and less often, and with one new server at a time.
func (c *chaos) checkAttempts() {
	taints, limit := map[string]int{}, mostAttempts+int(time.Since(c.freshAt).Hours())
	for _, u := range c.nodeUpdates() {
		if u.Time.After(c.freshAt) && hasTaint(u.After, harness.StatusTaintPrefix) && !hasTaint(u.Before, harness.StatusTaintPrefix) {
			taints[u.After.Name]++
		}
	}
	for _, s := range c.poolServers() {
		c.LessOrEqual(taints[s.Name], limit, "%s is drained again and again", s.Name)
		started, booting := 0, 0
		for _, id := range c.successors[s.ID] {
			successor := c.everServer(id)
			if !successor.RunningSince.IsZero() && successor.Created.After(c.freshAt) {
				started++
			}
			if successor.Healthy() && successor.Labels[model.ReplacesLabel] != "" && c.flawed[id] == sound && !c.wasReady[id] && !c.wasDown[id] {
				booting++
			}
		}
		c.LessOrEqual(started, limit, "server after server is bought for %s", s.Name)
		c.LessOrEqual(booting, 1, "two servers boot for %s", s.Name)
	}
}

// checkRefusals: an order is never written off, and so bought again, while its
// server exists and we have not even asked for it by name.
func (c *chaos) checkRefusals() {
	for _, pool := range c.Status().Pools {
		for _, failure := range pool.Failures {
			bought := slices.ContainsFunc(c.Cloud.Created(), func(s sim.Server) bool { return s.Name == failure.Server })
			if bought && failure.Reason == status.APIError {
				c.True(slices.ContainsFunc(c.Cloud.Requests(), func(r sim.Request) bool { return strings.Contains(r.Query, "name="+failure.Server) }),
					"%s was bought and then written off", failure.Server)
			}
		}
	}
}
