package test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

var (
	seeds     = flag.Uint64("seeds", 200, "how many seeds TestInvariants runs")
	firstSeed = flag.Uint64("first-seed", 1, "the first of them; with -seeds=1 this replays a seed")
)

// TestInvariants drives the provider through random workloads, faults, reloads and
// restarts. It checks the invariants after each of the autoscaler's loops.
func TestInvariants(t *testing.T) {
	before := debug.SetGCPercent(1000) // A seed keeps little, and collecting it took a fifth of the time.
	t.Cleanup(func() { debug.SetGCPercent(before) })
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) { newChaos(t, seed).run() })
		})
	}
}

// TestSeedsRepeat lets a few seeds differ. A seed fixes every draw, name and latency, but not
// the order of the provider's goroutines within one instant, which shows in about one run in 25.
func TestSeedsRepeat(t *testing.T) {
	const runs, mayDiffer = 10, 3
	var differing []uint64
	for seed := range uint64(runs) {
		var histories [2][]string
		for i := range histories {
			synctest.Test(t, func(t *testing.T) {
				c := newChaos(t, seed)
				c.run()
				histories[i] = c.history()
			})
		}
		require.NotEmpty(t, histories[0])
		if !slices.Equal(histories[0], histories[1]) {
			differing = append(differing, seed)
		}
	}
	require.LessOrEqual(t, len(differing), mayDiffer, "two runs of the seeds %v differ", differing)
}

// chaos is one run.
type chaos struct {
	*harness.Autoscaler
	scenario
	record
	rand *rand.Rand
	// standby is the other replica's provider.
	standby *hetzner.CloudProvider
	// pending holds the ends of disturbances.
	pending []delayed
	calm    bool
	// goodFile is the last config file without a mistake.
	goodFile   string
	unreadable bool

	// Servers that start before flawedUntil have the flaw.
	flawedUntil time.Time
	flaw        flaw
	flawed      map[int64]flaw
	// workloads holds the pods beyond the plain ones that Pods counts.
	workloads []*harness.Pod
	// staleIDs holds the ids under which the autoscaler has seen servers that were being created.
	staleIDs []string
}

type delayed struct {
	at time.Time
	do func()
}

func newChaos(t *testing.T, seed uint64) *chaos {
	r := rand.New(rand.NewPCG(seed, 0))
	c := &chaos{scenario: drawScenario(r, seed), record: newRecord(), rand: r, flawed: map[int64]flaw{}}
	if !c.oldPrices {
		harness.SkipOldPrices()
	}
	w := harness.NewWorld(t, sim.Options{
		Seed: seed, Jitter: 0.2, ReadLatency: 50 * time.Millisecond, WriteLatency: 300 * time.Millisecond, LatencySpread: 10 * time.Millisecond,
		RateLimit: pick(r, sim.TwoBuckets, sim.OneBucket), Quirks: c.quirks, OnlyTypes: serverTypes,
	}, fmt.Sprintf("%d:%d:cx23:fsn1:a", c.minimum, poolMaxima["a"]), fmt.Sprintf("0:%d:cax11:fsn1:b", poolMaxima["b"]))
	w.Assertions = require.New(struct{ require.TestingT }{t}) // This hides t.Helper, which walks the stack at every check.
	w.Note("scenario: " + c.String())
	if c.access {
		w.ConnectKubernetes().SetWatchLag(30 * time.Millisecond)
	}
	w.Expander, w.AutoscalerFlags = c.expander, &c.flags
	c.Autoscaler = harness.NewAutoscaler(w)
	c.Register, c.DeleteNodes, c.OnEviction, c.Random = c.kubelet, c.watchedDelete, c.evicted, r
	c.JoinTime, c.Pods, c.DeleteDelay = 20*time.Second+c.span(30*time.Second), r.IntN(13), pick(r, 0, 5*time.Second, time.Minute, 4*time.Minute)
	c.UnneededTime, c.UnreadyTime, c.ScaleDownDisabled, c.MaxNodesTotal = c.flags.UnneededTime, c.flags.UnreadyTime, !c.flags.ScaleDownEnabled, c.flags.MaxNodesTotal
	c.DelayAfterAdd = c.flags.UnneededTime
	c.furnish()
	c.reconfigure()
	c.Boot()
	c.standby = c.NewProvider()
	t.Cleanup(func() { c.standby.Cleanup() })
	return c
}

// furnish fills the project with what was there before the provider.
func (c *chaos) furnish() {
	r := c.rand
	if c.network {
		c.UseNetwork(false)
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
	// These are taken over from upstream's provider, and their hours end in the same minute.
	age := time.Hour + c.span(time.Hour)
	types := pick(r, nil, nil, []string{"cx23", "cx23"})
	if c.consolidates { // These are old enough to be merged, and a saving is due in a minute.
		start := pick(r, consolidations...)
		age, types, c.Pods = 24*time.Hour+50*time.Minute, start.serverTypes, 0
		c.workloads = c.Submit(start.pods, harness.Pod{Millicores: 1500, Workload: "service", StopTime: pick(r, 0, 30*time.Second), Selector: map[string]string{harness.PoolLabel: "a"}})
	}
	for i, serverType := range types {
		c.AddServer(sim.ServerSpec{Name: fmt.Sprint("a-upstream-", i), ServerType: serverType, Labels: map[string]string{harness.PoolLabel: "a"}, Age: age})
	}
}

func (c *chaos) run() {
	if c.consolidates { // Few consolidations would begin among the disturbances, so these meet one that is under way.
		c.stepFor(time.Minute + c.span(90*time.Second))
	}
	for range c.rand.IntN(3) {
		c.Note("chaos: " + c.deploy())
	}
	for range 90 {
		if c.rand.IntN(3) == 0 {
			c.Note("chaos: " + c.disturb())
		}
		c.step()
	}
	c.converge()
}

func (c *chaos) step() {
	began := time.Now()
	c.Loop()
	if time.Since(began) > time.Second { // The cluster stands still while the autoscaler waits.
		c.Schedule()
	}
	c.checkInvariants()
	for _, s := range c.poolServers() {
		// Where a running action locks its server, only Hetzner can free one that hangs.
		if c.quirks.Locks && s.Stuck && time.Since(s.Created) > 6*time.Minute {
			c.Cloud.Unstick(s.ID)
		}
		if c.flawed[s.ID] == diesSoon && c.Node(s.ID) != nil && time.Since(s.RunningSince) > c.JoinTime+time.Minute {
			c.flawed[s.ID] = sound
			c.cutOff(s.ID)
		}
	}
	c.endDisturbances(func(d delayed) bool { return !time.Now().Before(d.at) })
	c.Sleep(harness.ScanInterval)
}

func (c *chaos) evicted(e harness.Eviction) {
	c.checkEviction(e)
	if c.pausesDrain && e.By == harness.ByProvider {
		c.pausesDrain = false
		c.Note("chaos: " + c.pause())
	}
	if c.crowded && e.By == harness.ByProvider {
		c.workloads = append(c.workloads, c.Submit(1, harness.Pod{Millicores: 1850, Owner: harness.Job, Workload: "intruder", Duration: 3 * time.Minute})...)
	}
}

// after ends a disturbance at the first step that is at least so much later.
func (c *chaos) after(d time.Duration, do func()) {
	c.pending = append(c.pending, delayed{time.Now().Add(d), do})
}

func (c *chaos) endDisturbances(due func(delayed) bool) {
	c.pending = slices.DeleteFunc(c.pending, func(d delayed) bool {
		if due(d) {
			d.do()
		}
		return due(d)
	})
}

func (c *chaos) poolServers() []sim.Server {
	return slices.DeleteFunc(c.Cloud.Servers(), func(s sim.Server) bool { return slices.Contains(c.foreign, s.ID) })
}

func (c *chaos) kubelet(s sim.Server) *corev1.Node {
	if slices.Contains(c.foreign, s.ID) || (s.Failed && s.ID%2 == 0) { // Half of the servers that run after a failure join all the same.
		return nil
	}
	node := harness.NodeOf(s)
	if _, drawn := c.flawed[s.ID]; !drawn && !s.ByHand && !c.wasDown[s.ID] && time.Now().Before(c.flawedUntil) {
		c.flawed[s.ID] = c.flaw
	}
	if c.flawed[s.ID] == foreignID && !c.calm {
		node.Spec.ProviderID = "k3s://" + node.Name
	}
	if c.flawed[s.ID] == neverJoins {
		return nil
	}
	return node
}

// history lists all that the provider and the autoscaler did to the project and the cluster.
func (c *chaos) history() (lines []string) {
	add := func(at time.Time, text string) { lines = append(lines, at.Format("15:04:05.000000000 ")+text) }
	for _, r := range c.Cloud.Requests() {
		if r.Route.Writes() {
			add(r.Time, fmt.Sprintln(r.Route, r.ID, r.Name, r.Status))
		}
	}
	for _, e := range c.Evictions {
		add(e.Time, fmt.Sprintln(e.By, e.Pod.Workload, e.Server))
	}
	for _, u := range c.nodeUpdates() {
		add(u.Time, fmt.Sprintln(u.After.Name, u.After.Spec))
	}
	slices.Sort(lines)
	return lines
}
