package test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// maxLateness is the longest that a request takes effect after it was sent.
const maxLateness = 10 * time.Second

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func (c *chaos) span(most time.Duration) time.Duration {
	return time.Second + time.Duration(c.rand.Int64N(int64(most)))
}

// disturb does one random thing to the project, the cluster or the provider, and says what.
func (c *chaos) disturb() string {
	r, cloud := c.rand, c.Cloud
	switch r.IntN(24) {
	case 3:
		pod := pick(r, harness.Pod{Millicores: 3000}, unfit, selecting(corev1.LabelTopologyRegion, "nbg1"), selecting(corev1.LabelArchStable, "arm64"))
		c.picky = append(c.picky, c.Submit(1+r.IntN(2), pod)...)
		return fmt.Sprintf("picky pods %+v", pod)
	case 0, 1, 2:
		c.Pods = r.IntN(13)
		return fmt.Sprint("pods ", c.Pods)
	case 4, 5, 6:
		return c.spoilRequests()
	case 7, 8:
		command := pick(r, sim.CommandCreate, sim.CommandStart, sim.CommandAttach, sim.CommandFirewall, "unheard_of")
		fate := pick(r, sim.Fate{Fail: command}, sim.Fate{Fail: command}, sim.Fate{Hang: command},
			sim.Fate{BootTime: 3 * time.Minute}, sim.Fate{Fail: command, FailedDeletes: 1}, sim.Fate{FailedDeletes: 1})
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
	case 13:
		return c.meddle()
	case 14:
		c.reconfigure()
		return "reload"
	case 15:
		return c.sendStaleID()
	case 16:
		c.brokenUntil = time.Now().Add(c.span(2 * time.Minute))
		c.foreignIDs = r.IntN(2) == 0
		return fmt.Sprint("new servers do not join; foreign ids: ", c.foreignIDs)
	case 17, 18:
		if c.Kubernetes == nil {
			return "nothing"
		}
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
		time.Sleep(c.span(20 * time.Second))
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
	fault.Route = pick(r, sim.CreateServer, sim.CreateServer, sim.DeleteServer, sim.DeleteServer, sim.PollActions, sim.AttachToNetwork,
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

// meddle does by hand what an operator might.
func (c *chaos) meddle() string {
	servers := c.poolServers()
	if len(servers) == 0 {
		return "nothing"
	}
	s := pick(c.rand, servers...)
	switch action := c.rand.IntN(3); {
	case action == 0:
		c.Cloud.Delete(s.ID)
		return "delete by hand " + s.Name
	case action == 1 && s.Healthy() && c.Node(s.ID) != nil:
		c.Cloud.PowerOff(s.ID)
		c.Break(s.ID)
		return "power off " + s.Name
	}
	c.Cloud.SetProtected(s.ID, true)
	c.after(c.span(5*time.Minute), func() { c.Cloud.SetProtected(s.ID, false) })
	return "protect " + s.Name
}

// reconfigure changes the fallbacks and the user data, and adds or removes a pool.
func (c *chaos) reconfigure() {
	text := harness.BaseConfig + "  keepPaidHour: false\n"
	if c.placed {
		text += "  placementGroups: auto\n"
	}
	if c.subnetFlow {
		text += "defaultSubnetIPRange: 10.0.1.0/24\n"
	}
	text += fmt.Sprintf("nodeConfigs:\n  a: {fallbacks: %s, serverLabels: {edition: v%d}, keepPaidHour: %t, replace: {outdated: %t, notReadyFor: 3m}, maxMonthlyCost: %d}\n",
		pick(c.rand, "[]", "[{location: nbg1}]", "[], serverTypes: [cx33, cx23], locations: [nbg1]", "[{serverType: cx33}, {serverType: cax11, location: nbg1}]"), c.rand.IntN(2), !c.calm && c.rand.IntN(2) == 0, c.rolls, c.cap)
	if c.calm || c.rand.IntN(3) > 0 {
		text += "  c: {minSize: 0, maxSize: 3, serverType: cx33, location: nbg1}\n"
	}
	if c.unreadable = !c.calm && c.Provider != nil && c.rand.IntN(3) == 0; c.unreadable {
		half, _, _ := strings.Cut(c.goodFile, "runcmd")
		c.Configure(pick(c.rand, "{ cut off", half,
			strings.Replace(text, "fallbacks", "maxSize: 1O, fallbacks", 1), strings.Replace(text, "cloudInit", "cloudInti", 1)))
		return
	}
	c.goodFile = text + "# end\n"
	c.Configure(c.goodFile)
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
	time.Sleep(c.quirks.ListLag + maxLateness)
	for c.unreadable {
		c.reconfigure()
	}
	c.Boot()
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
	time.Sleep(lease + c.quirks.ListLag + maxLateness)
	c.Provider, c.standby = c.standby, c.Provider
	c.restartAutoscaler()
}

// restartAutoscaler puts the nodes that it had drained back to use.
func (c *chaos) restartAutoscaler() {
	for _, id := range c.Restart() {
		c.drainedUntil[harness.ProviderID(id)] = time.Now()
	}
}
