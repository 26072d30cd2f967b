package test

import (
	"fmt"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// maxLateness is the longest that a request takes effect after it was sent.
const maxLateness = 10 * time.Second

// flaw is what is wrong with the Node of a new server.
type flaw string

const (
	sound      flaw = ""
	neverJoins flaw = "never join"
	foreignID  flaw = "join under a foreign provider id"
	diesSoon   flaw = "die soon after they join"
)

func (c *chaos) span(most time.Duration) time.Duration {
	return time.Second + time.Duration(c.rand.Int64N(int64(most)))
}

// disturb does one random thing to the project, the cluster or the provider, and says what.
func (c *chaos) disturb() string {
	r, cloud := c.rand, c.Cloud
	switch r.IntN(31) {
	case 29:
		return c.pause()
	case 30:
		return c.request()
	case 3, 24, 25:
		return c.deploy()
	case 0, 1, 2:
		c.Pods = r.IntN(13)
		clear(c.moves)
		return fmt.Sprint("pods ", c.Pods)
	case 4, 5, 6:
		return c.spoilRequests()
	case 7, 8:
		command := pick(r, sim.CommandCreate, sim.CommandStart, sim.CommandAttach, sim.CommandFirewall, "unheard_of")
		fate := pick(r, sim.Fate{Fail: command}, sim.Fate{Fail: command}, sim.Fate{Hang: command},
			sim.Fate{BootTime: pick(r, 3*time.Minute, 12*time.Minute)}, sim.Fate{Fail: command, FailedDeletes: 1}, sim.Fate{FailedDeletes: 1})
		if command == "unheard_of" {
			fate.Extra = command
		}
		cloud.SetFate(sim.First(1+r.IntN(4), "", fate))
		return fmt.Sprintf("fate %+v", fate)
	case 9:
		serverType, location, n := pick(r, serverTypes...), pick(r, locations...), pick(r, 0, 0, 2, sim.Unlimited)
		cloud.SetStock(serverType, location, n)
		cloud.SetAvailable(serverType, location, n != 0 || r.IntN(2) == 0)
		return fmt.Sprint("stock ", serverType, " ", location, " ", n)
	case 10:
		quota, n := pick(r, sim.ServerQuota, sim.SharedCoreQuota, sim.PrimaryIPQuota), pick(r, 6, 12, sim.Unlimited)
		cloud.SetQuota(quota, n)
		return fmt.Sprint("quota ", quota, " ", n)
	case 11:
		set, name := cloud.SetDown, pick(r, "down", "revoked", "read-only")
		if name != "down" {
			set = map[string]func(bool){"revoked": cloud.SetRevoked, "read-only": cloud.SetReadOnly}[name]
		}
		d := c.span(7 * time.Minute)
		set(true)
		c.after(d, func() { set(false) })
		return fmt.Sprint(name, " for ", d)
	case 12:
		bucket := pick(r, sim.MainBucket, sim.ActionBucket)
		cloud.SetRemaining(bucket, r.IntN(5))
		return fmt.Sprint("drain bucket ", bucket)
	case 13, 26, 27:
		return c.meddle()
	case 28:
		return c.partition()
	case 14:
		c.reconfigure()
		return fmt.Sprintf("reload: edition %d, %s, unreadable: %t", c.edition, c.menu.yaml, c.unreadable)
	case 15:
		return c.sendStaleID()
	case 16:
		c.flawedUntil, c.flaw = time.Now().Add(c.span(2*time.Minute)), pick(r, neverJoins, foreignID, diesSoon)
		return fmt.Sprint("new servers ", c.flaw)
	case 17, 18:
		if c.Kubernetes == nil {
			return "nothing"
		}
		c.Kubernetes.SetConflicts(r.IntN(3))
		outage := pick(r, harness.Unreachable, harness.Refusing, harness.Silent, harness.FrozenWatch)
		c.Kubernetes.SetOutage(outage)
		c.after(c.span(7*time.Minute), func() { c.Kubernetes.SetOutage(harness.Working) })
		return fmt.Sprint("kubernetes ", outage)
	case 19, 20:
		c.Loop()
		c.changeLeader()
		return "the other replica leads"
	default:
		c.Loop()
		c.Sleep(c.span(20 * time.Second))
		c.restart()
		return "restarted"
	}
}

func (c *chaos) spoilRequests() string {
	r := c.rand
	fault := pick(r,
		sim.Fault{Drop: true, Applied: true}, sim.Fault{Drop: true},
		sim.Fault{Refusal: sim.ProxyError, Applied: true}, sim.Fault{Refusal: sim.Timeout, AppliedAfter: c.span(maxLateness - 2*time.Second)},
		sim.Fault{Hang: sim.Forever, Applied: true}, sim.Fault{Refusal: sim.ServerError}, sim.Fault{Refusal: sim.Unavailable},
		sim.Fault{Refusal: sim.Locked}, sim.Fault{Refusal: sim.ServiceError}, sim.Fault{Refusal: sim.Maintenance},
	)
	fault.Route = pick(r, sim.CreateServer, sim.CreateServer, sim.DeleteServer, sim.DeleteServer, sim.UpdateServer, sim.PollActions, sim.AttachToNetwork,
		sim.PowerOn, sim.ListServers, sim.GetServer, sim.ServerHistory, sim.NetworkHistory, sim.ListImages, "")
	if r.IntN(2) == 0 {
		fault.Count = 1 + r.IntN(4)
	} else {
		fault.For, fault.Chance = c.span(7*time.Minute), pick(r, 0, 0.5)
	}
	switch r.IntN(8) {
	case 0:
		fault = sim.Fault{Route: sim.PollActions, Omit: 1 + r.IntN(3), For: c.span(7 * time.Minute)}
	case 1:
		fault = sim.Fault{Route: sim.ListServers, Omit: 1, Count: 1}
	}
	c.Cloud.Inject(fault)
	return fmt.Sprintf("fault %+v %+v", fault, fault.Refusal)
}

// deploy adds a workload, and may put it or the plain pods under a budget.
func (c *chaos) deploy() string {
	pod, n := drawWorkload(c.rand, fmt.Sprint("app-", len(c.workloads))), 1+c.rand.IntN(3)
	c.workloads = append(c.workloads, c.Submit(n, pod)...)
	clear(c.moves)
	text := fmt.Sprintf("%d pods %+v", n, pod)
	if c.access && c.rand.IntN(2) == 0 {
		workload, unavailable := pick(c.rand, pod.Workload, harness.DefaultWorkload), pick[int32](c.rand, 0, 1, 1)
		c.Kubernetes.SetWorkloadBudget(workload, unavailable)
		text += fmt.Sprintf("; a budget of %d for %s", unavailable, workload)
	}
	return text
}

// meddle does by hand what an operator might, and undoes it later.
func (c *chaos) meddle() string {
	servers := c.poolServers()
	if len(servers) == 0 {
		return "nothing"
	}
	s, lasts := pick(c.rand, servers...), c.span(12*time.Minute)
	clear(c.moves)
	_, isDown := c.down[s.ID]
	switch action, node := c.rand.IntN(7), c.Node(s.ID); {
	case action == 0:
		c.Cloud.Delete(s.ID)
		return "delete by hand " + s.Name
	case action == 1 || !s.Healthy() || node == nil || isDown:
		c.Cloud.SetProtected(s.ID, true)
		c.after(lasts, func() { c.Cloud.SetProtected(s.ID, false) })
		return "protect " + s.Name
	case action == 2:
		c.Cloud.PowerOff(s.ID)
		c.takeOut(s.ID, lasts)
		return "power off " + s.Name
	case action == 3:
		c.Cloud.EnableRescue(s.ID)
		c.Cloud.Reset(s.ID) // Without this boot, the reset that ends the work would be the one into rescue.
		c.takeOut(s.ID, lasts)
		return "rescue " + s.Name
	case action == 4 && !node.Spec.Unschedulable:
		c.Cordon(s.ID, true)
		c.cordoned[s.ID] = true
		c.after(lasts, func() {
			if c.cordoned[s.ID] && c.Node(s.ID) != nil {
				c.Cordon(s.ID, false)
			}
			delete(c.cordoned, s.ID)
		})
		return "cordon " + s.Name
	case action == 5:
		if node := c.Node(s.ID); node != nil && hasTaint(node, harness.StatusTaintPrefix) && len(c.PodsOn(s.ID)) == 0 {
			c.goneWhenDrained[s.ID] = time.Now()
		}
		c.DeleteNode(s.ID)
		delete(c.cordoned, s.ID)
		delete(c.Shown, s.ID)
		c.letGo[s.ID], c.wasDown[s.ID] = true, true
		c.after(lasts, func() { c.Heal(s.ID) })
		return "delete the Node " + s.Name
	}
	c.cutOff(s.ID)
	return "crash " + s.Name
}

// takeOut is the owner's work on a server, which ends with a reset.
func (c *chaos) takeOut(id int64, lasts time.Duration) {
	c.cutOff(id)
	c.takenOut[id] = time.Now()
	c.after(lasts, func() {
		c.Cloud.Reset(id)
		c.reconnect(id)
		delete(c.takenOut, id)
	})
}

// partition cuts all nodes off, and has them return one by one.
func (c *chaos) partition() string {
	lasts := c.span(8 * time.Minute)
	clear(c.moves)
	for _, s := range c.poolServers() {
		if _, isDown := c.down[s.ID]; !isDown && c.Node(s.ID) != nil {
			lasts += harness.ScanInterval
			c.cutOff(s.ID)
			c.after(lasts, func() { c.reconnect(s.ID) })
		}
	}
	return fmt.Sprint("all nodes are cut off for up to ", lasts)
}

func (c *chaos) cutOff(id int64) {
	if _, isDown := c.down[id]; !isDown {
		c.Break(id)
		c.down[id], c.wasDown[id] = time.Now(), true
	}
}

func (c *chaos) reconnect(id int64) {
	c.Heal(id)
	c.outages = append(c.outages, outage{id, c.down[id], time.Now()})
	delete(c.down, id)
}

// sendStaleID deletes an instance under an id that the autoscaler saw earlier.
func (c *chaos) sendStaleID() string {
	if len(c.staleIDs) == 0 {
		return "nothing"
	}
	node := harness.FakeNode(pick(c.rand, c.staleIDs...), pick(c.rand, "create-error", "unregistered"))
	c.Loop()
	if groups := c.Provider.NodeGroups(); c.Status().Active {
		_ = c.DeleteNodes(pick(c.rand, groups...), node) // Refusing is fine.
	}
	return "stale " + node.Name
}

func (c *chaos) restart() {
	c.checkRefusals()
	c.Kill()
	c.Note("killed")
	// A server that no list shows yet cannot be known to a new process.
	c.Sleep(c.quirks.ListLag + maxLateness)
	for c.unreadable {
		c.reconfigure()
	}
	c.Boot()
	c.freshAt = time.Now()
	if c.rand.IntN(2) == 0 {
		c.restartAutoscaler()
	}
}

// changeLeader leaves the former leader's provider running, as a sidecar does.
func (c *chaos) changeLeader() {
	if c.rand.IntN(2) == 0 {
		c.Provider.Deactivate()
	}
	const lease = 15 * time.Second
	c.Sleep(lease + c.quirks.ListLag + maxLateness)
	c.Provider, c.standby = c.standby, c.Provider
	c.freshAt = time.Now()
	c.restartAutoscaler()
}

// restartAutoscaler puts the nodes that it had drained back to use.
func (c *chaos) restartAutoscaler() {
	for _, id := range c.Restart() {
		c.drainedUntil[harness.ProviderID(id)] = time.Now()
	}
}
