// Package replay runs a trace of pods through the provider, the simulator and the
// model of the autoscaler, and compares the bill with the autoscaler's default behaviour.
package replay

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

var (
	podsFile    = flag.String("pods", "", "CSV `file` of pods; the default is a short one that is generated")
	ourTypes    = flag.String("types", "cx33,cx43,cx53", "the server types of our pool")
	consolidate = flag.Bool("consolidate", false, "set replace.consolidate in our pool")
	pack        = flag.Bool("pack", false, "set the scheduler of both sides to MostAllocated")
)

var cores = map[string]int64{"cx23": 2, "cx33": 4, "cx43": 8, "cx53": 16}

const (
	// From the create to the Node takes 60 seconds.
	bootTime, joinTime = 15 * time.Second, 45 * time.Second
	// What the DaemonSets take of each node.
	daemonMillicores, daemonMiB = 200, 400
)

// setup is one way to run a cluster. The autoscaler has its stock flags in all of them.
type setup struct {
	pool string
	ours bool
	// stockOut sells the cx types out from 09:00 to 11:00 each day.
	stockOut bool
}

type result struct{ euros, wait, evictionsPerPodDay float64 }

func stock(serverType string) setup {
	return setup{pool: "keepPaidHour: false, serverType: " + serverType}
}

func ours(types, replace string) setup {
	return setup{pool: fmt.Sprintf("serverTypes: [%s], replace: {%s}", types, replace), ours: true}
}

func TestReplay(t *testing.T) {
	trace, setups := load(t), []setup{ours(*ourTypes, fmt.Sprint("consolidate: ", *consolidate))}
	usable := func(serverType string) bool {
		return !slices.ContainsFunc(trace, func(a arrival) bool { return !fits(a.pod, serverType) })
	}
	for _, serverType := range []string{"cx33", "cx43", "cx53"} {
		if usable(serverType) {
			setups = append(setups, stock(serverType))
		}
	}
	require.Greater(t, len(setups), 1, "a pod of the trace fits no cx type")
	results, byBill := replayAll(t, trace, setups...), func(a, b result) int { return cmp.Compare(a.euros, b.euros) }
	// The typical choice is the smallest type of at least four cores that holds every pod.
	our, typical := results[0], results[1]
	// A cx23 is the most expensive by the core, and slow to replay. It can win only where small servers do.
	if usable("cx23") && typical == slices.MinFunc(results[1:], byBill) {
		results = append(results, replayAll(t, trace, stock("cx23"))...)
	}
	best := slices.MinFunc(results[1:], byBill)
	report(t, map[string]float64{
		"ours_eur": our.euros, "ours_wait_s": our.wait, "ours_evictions_per_pod_day": our.evictionsPerPodDay,
		"stock_eur": best.euros, "stock_wait_s": best.wait, "stock_evictions_per_pod_day": best.evictionsPerPodDay,
		"typical_eur": typical.euros, "typical_wait_s": typical.wait,
	})
	if *podsFile == "" {
		require.Less(t, our.euros, 0.9*best.euros)
		require.Less(t, our.wait, best.wait)
	}
}

func TestStockOut(t *testing.T) {
	trace := load(t)
	if *podsFile == "" { // A service that starts during the stock-out.
		trace = slices.Repeat([]arrival{{10 * time.Hour, harness.Pod{Duration: 8 * time.Hour, Millicores: 1800, MiB: 3600}}}, 12)
	}
	with, without := ours(*ourTypes+",cpx42,cpx62", "fromFallback: true"), ours(*ourTypes+",cpx42,cpx62", "fromFallback: false")
	with.stockOut, without.stockOut = true, true
	results := replayAll(t, trace, with, without)
	report(t, map[string]float64{"from_fallback_eur": results[0].euros, "without_eur": results[1].euros})
	if *podsFile == "" {
		require.Less(t, results[0].euros, 0.6*results[1].euros)
	}
}

func fits(pod harness.Pod, serverType string) bool {
	return pod.Millicores <= cores[serverType]*1000-100-daemonMillicores && pod.MiB <= cores[serverType]*2*980-220-daemonMiB
}

func load(t *testing.T) []arrival {
	t.Helper()
	if *podsFile == "" {
		return burstyDay()
	}
	file, err := os.Open(*podsFile)
	if os.IsNotExist(err) { // A test runs in its package's folder.
		file, err = os.Open("../" + *podsFile)
	}
	require.NoError(t, err)
	defer file.Close()
	trace, err := readTrace(file)
	require.NoError(t, err)
	return trace
}

func report(t *testing.T, figures map[string]float64) {
	t.Helper()
	for name, figure := range figures {
		figures[name] = math.Round(figure*100) / 100
	}
	require.NoError(t, json.NewEncoder(os.Stdout).Encode(figures))
}

func replayAll(t *testing.T, trace []arrival, setups ...setup) []result {
	t.Helper()
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	results := make([]result, len(setups))
	t.Run("all", func(t *testing.T) {
		for i, s := range setups {
			t.Run(strings.ReplaceAll(s.pool, " ", ""), func(t *testing.T) {
				t.Parallel()
				synctest.Test(t, func(t *testing.T) { results[i] = replay(t, trace, s) })
			})
		}
	})
	return results
}

func replay(t *testing.T, trace []arrival, s setup) result {
	t.Helper()
	harness.SkipOldPrices()
	w := harness.NewWorld(t, sim.Options{BootTime: bootTime, OnlyTypes: []string{"cx23", "cx33", "cx43", "cx53", "cpx42", "cpx62"}})
	w.Env["HCLOUD_CLUSTER_CONFIG_FILE"] = ""
	w.Env["HCLOUD_CLUSTER_CONFIG"] = harness.BaseConfig + fmt.Sprintf("nodeConfigs: {pool: {maxSize: 1000, location: fsn1, reserved: {cpu: 100m}, %s}}", s.pool)
	// The autoscaler's own provider has no expander, and does not watch Kubernetes.
	if s.ours {
		w.Expander = true
		w.ConnectKubernetes()
	}
	w.Boot()
	a := harness.NewAutoscaler(w)
	a.UnneededTime, a.DelayAfterAdd, a.EnforceMinimum = 10*time.Minute, 10*time.Minute, false
	a.JoinTime, a.Pack = joinTime, *pack
	a.AddDaemonSet("agents", daemonMillicores, daemonMiB)
	a.OnEviction = func(e harness.Eviction) { w.NotEqual(harness.Job, e.Pod.Owner, "%s evicted a Job's pod", e.By) }

	var pods []*harness.Pod
	began, soldOut := time.Now(), false
	for now := time.Duration(0); len(trace) > 0 || len(a.Waiting) > 0 || len(w.Cloud.Servers()) > 0; now = time.Since(began) {
		if now > 3*longestTrace*time.Second {
			t.Fatal("the cluster never empties")
		}
		for ; len(trace) > 0 && trace[0].at <= now; trace = trace[1:] {
			pods = append(pods, a.Submit(1, trace[0].pod)...)
		}
		if hour := time.Now().UTC().Hour(); s.stockOut && soldOut != (hour == 9 || hour == 10) {
			soldOut = !soldOut
			for serverType := range cores {
				w.Cloud.SetStock(serverType, "fsn1", map[bool]int{true: 0, false: sim.Unlimited}[soldOut])
			}
		}
		if now%a.Scan == 0 {
			a.Loop()
		} else {
			a.Schedule()
		}
		next := now - now%a.Scan + a.Scan
		if len(trace) > 0 {
			next = min(next, trace[0].at)
		}
		a.Sleep(next - now)
	}
	r := result{euros: w.Cloud.Bill()}
	var podDays float64
	for _, pod := range pods {
		r.wait += pod.Placed.Sub(pod.Created).Seconds() / float64(len(pods))
		if !pod.Pinned {
			podDays += pod.Duration.Hours() / 24
		}
	}
	r.evictionsPerPodDay = float64(len(a.Evictions)) / cmp.Or(podDays, 1)
	t.Logf("%.2f euros for %d servers, a mean wait of %.1f s, and %d evictions, %d of them by the provider",
		r.euros, len(w.Cloud.Created()), r.wait, len(a.Evictions), a.Evicted(harness.ByProvider))
	return r
}
