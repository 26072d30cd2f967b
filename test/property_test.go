package test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	corev1 "k8s.io/api/core/v1"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/sim"
)

var (
	seeds     = flag.Uint64("seeds", 200, "how many seeds TestInvariants runs")
	firstSeed = flag.Uint64("first-seed", 1, "the first of them; with -seeds=1 this replays a seed")
)

var (
	poolMaxima  = map[string]int{"a": 6, "b": 4, "c": 3}
	serverTypes = []string{"cx23", "cx33", "cax11"}
	locations   = []string{"fsn1", "nbg1"}
)

// TestInvariants drives the provider through random faults, reloads and
// restarts. A seed fixes every event; only the order of goroutines within one
// instant can differ, so replay a rare failure with -count.
func TestInvariants(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				c := newChaos(t, seed)
				for range 90 {
					if c.rand.IntN(3) == 0 {
						c.Note("chaos: " + c.disturb())
					}
					c.step()
				}
				c.converge()
			})
		})
	}
}

// chaos is one run, and the record by which it is judged.
type chaos struct {
	*harness.Autoscaler
	rand       *rand.Rand
	quirks     sim.Quirks
	subnetFlow bool
	timers     []*time.Timer

	calm, unreadable bool
	// Servers created before brokenUntil never join, or join under a foreign provider id.
	brokenUntil time.Time
	foreignIDs  bool
	broken      map[int64]bool

	foreign  []int64
	staleIDs []string
	// released holds the instances that the autoscaler asked to delete and was not refused.
	released map[string]bool
	checked  int
}

func newChaos(t *testing.T, seed uint64) *chaos {
	r := rand.New(rand.NewPCG(seed, 0))
	quirks := sim.RandomQuirks(seed)
	w := harness.NewWorld(t, sim.Options{
		Seed: seed, Jitter: 0.2, ReadLatency: 50 * time.Millisecond, WriteLatency: 300 * time.Millisecond,
		RateLimit: pick(r, sim.TwoBuckets, sim.OneBucket), Quirks: quirks,
	}, fmt.Sprintf("%d:6:cx23:fsn1:a", r.IntN(3)), "0:4:cax11:fsn1:b")
	c := &chaos{Autoscaler: harness.NewAutoscaler(w), rand: r, quirks: quirks, broken: map[int64]bool{}, released: map[string]bool{}}
	c.Register, c.DeleteNodes = c.kubelet, c.watchedDelete
	c.JoinTime, c.Pods = c.span(40*time.Second), r.IntN(13)

	if flow := r.IntN(3); flow > 0 {
		c.UseNetwork(false)
		c.subnetFlow = flow == 2
	}
	c.Cloud.AddFirewall("nodes")
	c.Env["HCLOUD_FIREWALL"] = pick(r, "", "nodes")
	c.Env["HCLOUD_SCALE_UP_MODE"] = pick(r, "background", "background", "blocking")
	c.Env["HCLOUD_CLUSTER_NAME"] = pick(r, "", "ours")
	for _, labels := range []map[string]string{nil, harness.InPool("other"), {harness.PoolLabel: "a", "hcloud-autoscaler/cluster": "theirs", "hcloud-autoscaler/launch": "plain"}} {
		spec := sim.ServerSpec{Labels: labels, Age: time.Hour, Status: pick(r, hcloud.ServerStatusRunning, hcloud.ServerStatusOff)}
		c.foreign = append(c.foreign, c.AddServer(spec).ID)
	}
	c.reconfigure()
	c.Boot()
	t.Cleanup(func() {
		for _, timer := range c.timers {
			timer.Stop()
		}
	})
	return c
}

func (c *chaos) after(d time.Duration, f func()) { c.timers = append(c.timers, time.AfterFunc(d, f)) }

func (c *chaos) poolServers() []sim.Server {
	return slices.DeleteFunc(c.Cloud.Servers(), func(s sim.Server) bool { return s.ByHand })
}

func (c *chaos) kubelet(s sim.Server) *corev1.Node {
	if s.ByHand || (s.Failed && s.ID%2 == 0) { // Half of the servers that run after a failure join all the same.
		return nil
	}
	if s.RunningSince.Before(c.brokenUntil) && time.Now().Before(c.brokenUntil) && !c.broken[s.ID] {
		c.broken[s.ID] = true
		if c.foreignIDs {
			node := harness.NodeOf(s)
			node.Spec.ProviderID = "k3s://" + node.Name
			return node
		}
	}
	if c.broken[s.ID] {
		return nil
	}
	return harness.NodeOf(s)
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
		c.released["drained "+id] = true
	default:
		c.released[id] = true
	}
	return err
}

func (c *chaos) step() {
	c.Loop()
	c.checkReads()
	c.checkDeletions()
	c.checkSizes()
	// Where a running action locks its server, only Hetzner can free one that hangs.
	for _, s := range c.poolServers() {
		if c.quirks.Locks && s.Stuck && time.Since(s.Created) > 6*time.Minute {
			c.Cloud.Unstick(s.ID)
		}
	}
	time.Sleep(harness.ScanInterval)
}

func (c *chaos) checkReads() {
	synctest.Wait()
	for _, g := range c.Provider.NodeGroups() {
		instances := slices.DeleteFunc(g.Nodes(), func(i hetzner.Instance) bool { return i.State == hetzner.InstanceDeleting })
		c.Len(instances, g.TargetSize())
		c.LessOrEqual(g.MinSize(), g.MaxSize())
		for _, instance := range instances {
			if instance.State == hetzner.InstanceCreating && !slices.Contains(c.staleIDs, instance.ID) {
				c.staleIDs = append(c.staleIDs, instance.ID)
			}
		}
	}
}

// checkDeletions: no healthy or foreign server is deleted, and none that was handed back.
func (c *chaos) checkDeletions() {
	deletions := c.Cloud.Deletions()
	for _, d := range deletions[c.checked:] {
		s, id := d.Server, harness.ProviderID(d.Server.ID)
		if d.Undone { // Its Node went with it, and it may come back as a new one.
			defer delete(c.Shown, s.ID)
		}
		if d.By != sim.ByAPI || c.released["drained "+id] {
			continue
		}
		c.NotContains(c.foreign, s.ID, "a foreign server was deleted")
		if shown, ok := c.Shown[s.ID]; ok {
			c.True(shown.After(d.Time.Add(-maxLateness)), "%s was deleted with its pods", s.Name)
		}
		late := d.Time.Sub(s.Created) >= 5*time.Minute && s.RunningSince.IsZero()
		c.True(s.Failed || s.Stuck || late || c.released[id] || c.released["hcloud-pending://"+s.Name], "healthy server %s was deleted", s.Name)
	}
	c.checked = len(deletions)
}

// checkSizes: no pool is above its maximum, and nothing is bought twice.
func (c *chaos) checkSizes() {
	returned := map[int64]bool{}
	for _, d := range c.Cloud.Deletions() {
		returned[d.Server.ID] = d.Undone // Hetzner said that it was gone, so its place was given away.
	}
	sizes := map[string]int{}
	for _, s := range c.poolServers() {
		if !returned[s.ID] {
			sizes[s.Labels[harness.PoolLabel]]++
		}
	}
	for pool, size := range sizes {
		c.LessOrEqual(size, poolMaxima[pool], "pool %s is above its maximum", pool)
	}
	// A name is bought again only if its first server vanished before we could find it.
	names := map[string]bool{}
	for _, s := range c.Cloud.Created()[len(c.foreign):] {
		names[s.Name] = true
	}
	c.LessOrEqual(len(names), c.Ordered, "more servers were bought than asked for")
}

// checkRefusals: an order is never written off, and so bought again, while its
// server exists and we have not even asked for it by name.
func (c *chaos) checkRefusals() {
	refusals, requests := strings.Join(c.Logged("Create refused"), "\n"), c.Cloud.Requests()
	for _, s := range c.Cloud.Created() {
		if strings.Contains(refusals, s.Name) {
			c.True(slices.ContainsFunc(requests, func(r sim.Request) bool { return strings.Contains(r.Query, "name="+s.Name) }),
				"%s was bought and then written off", s.Name)
		}
	}
}

func (c *chaos) converge() {
	c.checkRefusals()
	c.Note("chaos: calm")
	c.calm, c.brokenUntil = true, time.Time{}
	c.Cloud.Heal()
	c.reconfigure()
	for _, serverType := range serverTypes {
		for _, location := range locations {
			c.Cloud.SetAvailable(serverType, location, true)
		}
	}
	for _, s := range c.poolServers() {
		c.Cloud.SetProtected(s.ID, false)
	}
	// The autoscaler is kept from tidying up for us, to see that nothing failed is left behind.
	c.ProvisionTime = 24 * time.Hour
	calmSince := time.Now()
	for time.Since(calmSince) < 9*time.Minute {
		c.step()
	}
	for _, s := range c.poolServers() {
		if !s.Created.After(calmSince) && c.Cluster[s.ID] == nil {
			c.False(s.Failed || s.RunningSince.IsZero() || (s.Stuck && s.Status != hcloud.ServerStatusRunning), "%s was left behind: %+v", s.Name, s)
		}
	}

	c.ProvisionTime = 15 * time.Minute
	for id, node := range c.Cluster { // The cloud controller manager is installed at last.
		c.Cluster[id] = harness.NodeOf(sim.Server{ID: id, Name: node.Name})
	}
	for c.unsettled() != "" {
		c.Less(time.Since(calmSince), 3*time.Hour, "the pools do not converge: %s", c.unsettled())
		c.step()
	}
}

// unsettled says how the project, the cluster and the provider's view still differ from the demand.
func (c *chaos) unsettled() string {
	var servers, instances []string
	for _, s := range c.poolServers() {
		servers = append(servers, harness.ProviderID(s.ID))
	}
	minimum, inA := c.Pool("a").MinSize, c.NodesIn("a")
	for _, g := range c.Provider.NodeGroups() {
		for _, instance := range g.Nodes() {
			instances = append(instances, instance.ID)
		}
	}
	slices.Sort(servers)
	slices.Sort(instances)
	switch n := len(servers); {
	case !slices.Equal(servers, instances):
		return "servers " + strings.Join(servers, " ") + ", but instances " + strings.Join(instances, " ")
	case n != len(c.Cluster) || inA < minimum || n != max(c.Pods, minimum):
		return fmt.Sprintf("%d servers and %d Nodes for %d pods and a minimum of %d", n, len(c.Cluster), c.Pods, minimum)
	}
	return ""
}
