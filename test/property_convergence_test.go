package test

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// converge ends all disturbances, and waits for the pools to match the demand.
func (c *chaos) converge() {
	c.checkRefusals()
	c.calmDown()
	c.checkNothingFailedIsLeft()
	c.SetProviderIDs()
	c.stepUntil(2*time.Hour, c.neglected)
	if c.soak {
		c.stepFor(70 * time.Minute)
	}

	c.Note("chaos: only plain pods are left")
	c.Finish(c.workloads...)
	if c.access {
		c.Kubernetes.SetWorkloadBudget(harness.DefaultWorkload, 2)
	}
	for _, s := range c.poolServers() { // The pause after a failed drain can last for days.
		delete(s.Labels, model.FailedDrainsLabel)
		c.Cloud.SetLabels(s.ID, s.Labels)
	}
	c.keepsPaidHour, c.crowded = false, false
	c.edition++ // A roll whose new node never joined goes on only with new settings.
	c.writeConfig(true)
	c.stepUntil(4*time.Hour, c.unsettled)
}

func (c *chaos) stepFor(d time.Duration) {
	for began := time.Now(); time.Since(began) < d; {
		c.step()
	}
}

// stepUntil fails the test if there is still a problem after so long.
func (c *chaos) stepUntil(limit time.Duration, problem func() string) {
	for began := time.Now(); ; c.step() {
		text := problem()
		if text == "" {
			return
		}
		if time.Since(began) > limit {
			c.Note(fmt.Sprintf("status: %+v", c.Status().Pools))
			c.FailNow("the pools do not converge", "after %s: %s", limit, text)
		}
	}
}

// calmDown leaves at most one node dead, and only where the provider can repair it.
func (c *chaos) calmDown() {
	c.Note("chaos: calm")
	c.calm, c.flawedUntil = true, time.Time{}
	c.endDisturbances(func(delayed) bool { return true })
	for id, flaw := range c.flawed {
		if flaw == diesSoon {
			c.flawed[id] = sound
		}
	}
	for i, id := range slices.Sorted(maps.Keys(c.down)) {
		if i > 0 || !c.access || !c.flags.ScaleDownEnabled {
			c.reconnect(id)
		}
	}
	c.Cloud.Heal()
	for _, serverType := range serverTypes {
		for _, location := range locations {
			c.Cloud.SetAvailable(serverType, location, true)
		}
	}
	c.edition++ // This roll meets the workloads with no fault in its way.
	c.writeConfig(true)
}

// checkNothingFailedIsLeft keeps the autoscaler from tidying up for the provider.
func (c *chaos) checkNothingFailedIsLeft() {
	usual, began := c.ProvisionTime, time.Now()
	c.ProvisionTime = 24 * time.Hour
	c.stepFor(9 * time.Minute)
	c.ProvisionTime = usual
	for _, s := range c.claimedServers() {
		if !s.Created.After(began) && c.Node(s.ID) == nil {
			c.False(s.Failed || (s.RunningSince.IsZero() && !s.Busy) || (s.Stuck && s.Status != hcloud.ServerStatusRunning), "%s was left behind: %+v", s.Name, s)
		}
	}
}

// claimedServers leaves out a server that may be a neighbour's, but only if the provider reports it.
func (c *chaos) claimedServers() []sim.Server {
	unclaimed := c.Status().Unclaimed
	return slices.DeleteFunc(c.poolServers(), func(s sim.Server) bool {
		doubtful := c.mayBeLetGo(s) || !c.wasReady[s.ID]
		return doubtful && slices.ContainsFunc(unclaimed, func(u status.Unclaimed) bool { return u.ID == s.ID })
	})
}

// hasRoom reports whether the scenario's limits leave room for one more server of any type.
func (c *chaos) hasRoom(pool string, surge int) bool {
	servers := c.poolServers()
	size, euros := 0, typeFacts["cx33"].euros
	for _, s := range servers {
		if poolOf(s) == pool {
			size++
			euros += typeFacts[s.ServerType].euros
		}
	}
	const controlPlane = 1
	belowTotal := c.MaxNodesTotal == 0 || controlPlane+len(servers) < c.MaxNodesTotal
	return belowTotal && size < poolMaxima[pool]+surge && (pool != "a" || euros <= c.cap)
}

// neglected names a waiting pod that a pool with room could take. Without the
// expander a pool offers only one offering, so the pod must fit them all.
func (c *chaos) neglected() string {
	for _, pod := range c.Waiting {
		fits := func(pool string, o offer) bool {
			facts := typeFacts[o.serverType]
			node := labels.Set{harness.PoolLabel: pool, corev1.LabelTopologyRegion: o.location, corev1.LabelArchStable: facts.arch, corev1.LabelInstanceTypeStable: o.serverType}
			return pod.Millicores <= facts.millicores && labels.SelectorFromSet(pod.Selector).Matches(node)
		}
		if pod.Spread != "" || (pod.LocalVolume && pod.Moves > 0) { // No new node need help these.
			continue
		}
		for _, pool := range slices.Sorted(maps.Keys(poolMaxima)) {
			fitting := slices.DeleteFunc(slices.Clone(c.offers(pool)), func(o offer) bool { return !fits(pool, o) })
			if len(fitting) > 0 && (c.expander || len(fitting) == len(c.offers(pool))) && c.hasRoom(pool, 0) {
				return fmt.Sprintf("pool %s buys nothing for the pod %+v", pool, *pod)
			}
		}
	}
	return ""
}

// unsettled says how the project, the cluster and the provider's view still differ from the demand.
func (c *chaos) unsettled() string {
	var servers, instances []string
	for _, s := range c.claimedServers() {
		if problem := c.unfinished(s); problem != "" {
			return s.Name + " " + problem
		}
		servers = append(servers, harness.ProviderID(s.ID))
	}
	for _, g := range c.Provider.NodeGroups() {
		for _, instance := range g.Nodes() {
			instances = append(instances, instance.ID)
		}
	}
	slices.Sort(servers)
	slices.Sort(instances)
	switch n := len(servers); {
	case !slices.Equal(servers, instances):
		return fmt.Sprint("the servers are ", servers, ", but the instances ", instances)
	case c.NodesIn("a") < c.minimum && c.hasRoom("a", 0):
		return "pool a stays below its minimum"
	case n > max(c.Pods+c.emptyAtMinimum(), c.minimum) && c.flags.ScaleDownEnabled:
		return fmt.Sprintf("%d servers stay for %d pods and a minimum of %d", n, c.Pods, c.minimum)
	}
	return c.neglected()
}

// emptyAtMinimum counts the empty nodes that pool a's minimum keeps. The autoscaler does not move pods to them from the full nodes of other pools.
func (c *chaos) emptyAtMinimum() (n int) {
	for _, s := range c.claimedServers() {
		if poolOf(s) == "a" && c.NodesIn("a") <= c.minimum && len(c.PodsOn(s.ID)) == 0 {
			n++
		}
	}
	return n
}

// unfinished says what has yet to happen to a server.
func (c *chaos) unfinished(s sim.Server) string {
	switch node := c.Node(s.ID); {
	case !isReady(node):
		return "has no Node that is Ready"
	case node.Spec.Unschedulable || hasTaint(node, harness.StatusTaintPrefix):
		return "is left cordoned or tainted"
	case c.rolls && c.outdated(s) && c.access && c.flags.ScaleDownEnabled && c.hasRoom("a", maxSurge):
		return "stays out of date"
	}
	return ""
}
