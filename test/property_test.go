package test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	k8slabels "k8s.io/apimachinery/pkg/labels"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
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
	before := debug.SetGCPercent(1000) // A seed keeps little, and collecting it took a fifth of the time.
	t.Cleanup(func() { debug.SetGCPercent(before) })
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		runSeed(t, seed)
	}
}

// TestSeedsThatHaveFailed is good for as long as the random draws stay the same.
func TestSeedsThatHaveFailed(t *testing.T) {
	for _, seed := range []uint64{
		73, 353, 936, 943, 1969, 2375, 2777, 4705, 4823, 5533, 6313, 8770, 9649, 9986,
		10392, 16611, 31693, 35951, 38976, 64102, 71632, 71770, 77190, 95395,
	} {
		runSeed(t, seed)
	}
}

func runSeed(t *testing.T, seed uint64) {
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

// chaos is one run, and the record by which it is judged.
type chaos struct {
	*harness.Autoscaler
	rand       *rand.Rand
	quirks     sim.Quirks
	subnetFlow bool
	// rolls has pool a replace its outdated nodes, within cap euros a month.
	rolls, placed bool
	cap           int
	timers        []*time.Timer

	// standby is the other replica's provider.
	standby *hetzner.CloudProvider
	// goodFile is the last config file without a mistake.
	goodFile string

	calm, unreadable bool
	// Servers created before brokenUntil never join, or join under a foreign provider id.
	brokenUntil time.Time
	foreignIDs  bool
	broken      map[int64]bool

	// picky holds the pods that need a certain size, architecture or location.
	picky    []*harness.Pod
	foreign  []int64
	bought   map[string]bool
	letGo    map[int64]bool
	staleIDs []string
	// released holds the instances that the autoscaler asked to delete and was not refused.
	released map[string]bool
	// drainedUntil holds the nodes that it drained, with the time at which it put them back to use.
	drainedUntil map[string]time.Time
	checked      int
}

func newChaos(t *testing.T, seed uint64) *chaos {
	r := rand.New(rand.NewPCG(seed, 0))
	quirks := sim.RandomQuirks(seed)
	w := harness.NewWorld(t, sim.Options{
		Seed: seed, Jitter: 0.2, ReadLatency: 50 * time.Millisecond, WriteLatency: 300 * time.Millisecond,
		RateLimit: pick(r, sim.TwoBuckets, sim.OneBucket), Quirks: quirks, OnlyTypes: serverTypes,
	}, fmt.Sprintf("%d:6:cx23:fsn1:a", r.IntN(3)), "0:4:cax11:fsn1:b")
	w.Assertions = require.New(struct{ require.TestingT }{t}) // This hides t.Helper, which walks the stack at every check.
	if r.IntN(3) > 0 {
		w.ConnectKubernetes()
	}
	c := &chaos{Autoscaler: harness.NewAutoscaler(w), rand: r, quirks: quirks, broken: map[int64]bool{}, bought: map[string]bool{}, letGo: map[int64]bool{}, released: map[string]bool{}, drainedUntil: map[string]time.Time{}}
	c.Register, c.DeleteNodes = c.kubelet, c.watchedDelete
	c.JoinTime, c.Pods = c.span(40*time.Second), r.IntN(13)

	c.Random, c.Expander = r, r.IntN(2) == 0
	c.rolls, c.placed, c.cap = r.IntN(2) == 0, r.IntN(4) == 0, pick(r, 30, 1000)
	c.UnreadyTime, c.DeleteDelay = 5*time.Minute, pick(r, 0, 5*time.Second, time.Minute, 4*time.Minute)

	if flow := r.IntN(3); flow > 0 {
		c.UseNetwork(false)
		c.subnetFlow = flow == 2
	}
	c.Cloud.AddFirewall("nodes")
	c.Env["HCLOUD_FIREWALL"] = pick(r, "", "nodes")
	c.Env["HCLOUD_SCALE_UP_MODE"] = pick(r, "background", "background", "blocking")
	c.Env["HCLOUD_CLUSTER_NAME"] = pick(r, "", "ours")
	for _, labels := range []map[string]string{
		nil, {harness.PoolLabel: "other"}, {harness.PoolLabel: "a"}, {harness.PoolLabel: "b", launchLabel: "plain"}, {harness.PoolLabel: "a", clusterLabel: "theirs", launchLabel: "plain"},
	} {
		spec := sim.ServerSpec{Labels: labels, Age: time.Hour, Status: pick(r, hcloud.ServerStatusRunning, hcloud.ServerStatusOff)}
		c.foreign = append(c.foreign, c.AddServer(spec).ID)
	}
	c.reconfigure()
	c.Boot()
	c.standby = c.NewProvider()
	t.Cleanup(func() { c.standby.Cleanup() })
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

// claimedServers leaves out those that the provider reports as not known to be its own.
func (c *chaos) claimedServers(report status.Report) []sim.Server {
	return slices.DeleteFunc(c.poolServers(), func(s sim.Server) bool {
		return slices.ContainsFunc(report.Unclaimed, func(u status.Unclaimed) bool { return u.ID == s.ID })
	})
}

// mayBeLetGo reports whether a provider may ever have had reason to take the server for a neighbour's.
func (c *chaos) mayBeLetGo(s sim.Server) bool {
	id, node := harness.ProviderID(s.ID), c.Node(s.ID)
	if node == nil || node.Spec.ProviderID != id {
		c.letGo[s.ID] = c.letGo[s.ID] || time.Since(s.Created) > 14*time.Minute || c.givenUp(s)
	}
	return c.letGo[s.ID]
}

// givenUp reports whether the autoscaler has given the server up, under either of its ids.
func (c *chaos) givenUp(s sim.Server) bool {
	return c.released[harness.ProviderID(s.ID)] || c.released[model.AliasPrefix+s.Name]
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
		c.drainedUntil[id] = time.Time{}
	default:
		c.released[id] = true
	}
	return err
}

func (c *chaos) step() {
	c.Loop()
	c.checkReads()
	c.checkDeletions()
	servers := c.poolServers()
	c.checkSizes(servers)
	// Where a running action locks its server, only Hetzner can free one that hangs.
	for _, s := range servers {
		if c.quirks.Locks && s.Stuck && time.Since(s.Created) > 6*time.Minute {
			c.Cloud.Unstick(s.ID)
		}
	}
	c.Sleep(harness.ScanInterval)
}

func (c *chaos) checkReads() {
	synctest.Wait()
	for _, g := range c.Provider.NodeGroups() {
		instances := slices.DeleteFunc(g.Nodes(), func(i hetzner.Instance) bool { return i.State == hetzner.InstanceDeleting })
		if target := g.TargetSize(); target < len(instances)+10 { // More is a probe's placeholders.
			c.Len(instances, target)
		}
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
		c.bought[s.Name] = true
		if d.Undone { // Its Node went with it, and it may come back as a new one.
			defer delete(c.Shown, s.ID)
		}
		if until, drained := c.drainedUntil[id]; d.By != sim.ByAPI || (drained && (until.IsZero() || d.Time.Before(until))) {
			continue
		}
		c.NotContains(c.foreign, s.ID, "a foreign server was deleted")
		if shown, ok := c.Shown[s.ID]; ok {
			c.True(shown.After(d.Time.Add(-maxLateness)), "%s was deleted with its pods", s.Name)
		}
		late := d.Time.Sub(s.Created) >= 5*time.Minute && (s.RunningSince.IsZero() || d.Time.Sub(s.RunningSince) < maxLateness)
		c.True(s.Failed || s.Stuck || late || c.givenUp(s), "healthy server %s was deleted", s.Name)
	}
	c.checked = len(deletions)
}

// checkSizes: no pool is above its maximum, and nothing is bought twice.
func (c *chaos) checkSizes(servers []sim.Server) {
	returned := map[int64]bool{}
	for _, d := range c.Cloud.Deletions() {
		returned[d.Server.ID] = d.Undone // Hetzner said that it was gone, so its place was given away.
	}
	sizes, spares, cost := map[string]int{}, map[string]int{}, 0.0
	for _, s := range servers {
		c.Contains(s.UserData, harness.JoinToken, "a server was bought from a broken file")
		if !returned[s.ID] && !c.mayBeLetGo(s) {
			if sizes[s.Labels[harness.PoolLabel]]++; s.Labels[harness.PoolLabel] == "a" {
				cost += map[string]float64{"cx23": 5.99, "cx33": 8.99, "cax11": 6.49}[s.ServerType]
			}
			if old := s.Labels[model.ReplacesLabel]; old != "" && s.Healthy() && !c.broken[s.ID] && c.Node(s.ID) == nil {
				spares[old]++
				c.Equal(1, spares[old], "two spares boot for one node")
			}
		}
	}
	c.LessOrEqual(cost, float64(c.cap), "pool a is above its cap")
	if c.rolls {
		sizes["a"]--
	}
	for pool, size := range sizes {
		c.LessOrEqual(size, poolMaxima[pool], "pool %s is above its maximum", pool)
	}
	// A name is bought again only if its first server vanished before we could find it.
	for _, s := range servers {
		c.bought[s.Name] = true
	}
	if len(c.bought) > c.Ordered {
		c.LessOrEqual(len(c.bought), c.Ordered+len(c.Logged("to replace"))+2*len(c.Logged("for the pool's minimum")), "more servers were bought than asked for")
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

func (c *chaos) converge() {
	c.checkRefusals()
	c.Note("chaos: calm")
	c.calm, c.brokenUntil = true, time.Time{}
	c.Cloud.Heal()
	if c.Kubernetes != nil {
		c.Kubernetes.SetOutage(harness.Working)
	}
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
	for _, s := range c.claimedServers(c.Status()) {
		if !s.Created.After(calmSince) && c.Node(s.ID) == nil {
			c.False(s.Failed || s.RunningSince.IsZero() || (s.Stuck && s.Status != hcloud.ServerStatusRunning), "%s was left behind: %+v", s.Name, s)
		}
	}

	c.ProvisionTime = 15 * time.Minute
	c.SetProviderIDs()
	for c.neglected() != nil {
		c.Less(time.Since(calmSince), 2*time.Hour, "a pod that fits an offering in stock gets no node: %+v", c.neglected())
		c.step()
	}
	c.Finish(c.picky...)
	calmSince = time.Now()
	for c.unsettled() != "" {
		c.Less(time.Since(calmSince), 4*time.Hour, "the pools do not converge: %s", c.unsettled())
		c.step()
	}
}

// neglected returns a waiting pod that fits an offering of a pool with room.
func (c *chaos) neglected() *harness.Pod {
	if len(c.Waiting) == 0 {
		return nil
	}
	for _, pool := range c.Status().Pools {
		for _, g := range pool.Groups {
			for _, pod := range c.Waiting {
				labels := map[string]string{corev1.LabelTopologyRegion: g.Location, corev1.LabelArchStable: string(model.ArchOf(g.ServerType))}
				selected := k8slabels.SelectorFromSet(pod.Selector).Matches(k8slabels.Set(labels))
				fits := pod.Millicores < map[string]int64{"cx23": 2000, "cax11": 2000, "cx33": 4000}[g.ServerType]
				if selected && fits && len(pool.Servers) < pool.MaxSize && g.Offered && g.Gate.Reason != status.CostCap {
					return pod
				}
			}
		}
	}
	return nil
}

// unsettled says how the project, the cluster and the provider's view still differ from the demand.
func (c *chaos) unsettled() string {
	var servers, instances []string
	report, useless := c.Status(), 0
	for _, s := range c.claimedServers(report) {
		servers = append(servers, harness.ProviderID(s.ID))
		until, drained := c.drainedUntil[harness.ProviderID(s.ID)]
		if s.Labels[harness.PoolLabel] == "a" && (s.Status == hcloud.ServerStatusOff || (drained && until.IsZero())) {
			useless++
		}
	}
	// The minimum keeps such nodes where Kubernetes cannot tell of them, or many are down at once.
	if c.Kubernetes != nil && useless < 2 {
		useless = 0
	}
	a := report.Pools[slices.IndexFunc(report.Pools, func(p status.Pool) bool { return p.Name == "a" })]
	minimum, inA := a.MinSize, c.NodesIn("a")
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
	case n != len(c.Nodes()) || inA < minimum || n > max(c.Pods+min(useless, minimum), minimum) || (n < c.Pods && !a.Capped):
		return fmt.Sprintf("%d servers and %d Nodes for %d pods and a minimum of %d", n, len(c.Nodes()), c.Pods, minimum)
	}
	return ""
}
