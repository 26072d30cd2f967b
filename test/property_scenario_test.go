package test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

const (
	// notReadyFor is how long a node of pool a may be down before it is replaced.
	notReadyFor = 3 * time.Minute
	// maxSurge is the default.
	maxSurge = 1
)

var (
	poolMaxima  = map[string]int{"a": 6, "b": 4, "c": 3}
	serverTypes = []string{"cx23", "cx33", "cax11"}
	locations   = []string{"fsn1", "nbg1"}
	// typeFacts holds the simulator's monthly price with an address, and what a node has for pods.
	typeFacts = map[string]struct {
		euros      float64
		millicores int64
		arch       string
	}{"cx23": {5.99, 1900, "amd64"}, "cx33": {8.99, 3900, "amd64"}, "cax11": {6.49, 1900, "arm64"}}
)

type offer struct{ serverType, location string }

// menu is a way to configure the offerings of pool a.
type menu struct {
	yaml   string
	offers []offer
}

// twoSizes gives consolidation a choice where the inherited servers are.
var twoSizes = menu{"fallbacks: [], serverTypes: [cx23, cx33]", []offer{{"cx23", "fsn1"}, {"cx33", "fsn1"}}}

var menus = []menu{
	twoSizes,
	{"fallbacks: []", []offer{{"cx23", "fsn1"}}},
	{"fallbacks: [{location: nbg1}]", []offer{{"cx23", "fsn1"}, {"cx23", "nbg1"}}},
	{"fallbacks: [], serverTypes: [cx33, cx23], locations: [nbg1]", []offer{{"cx33", "nbg1"}, {"cx23", "nbg1"}}},
	{"fallbacks: [{serverType: cx33}, {serverType: cax11, location: nbg1}]", []offer{{"cx23", "fsn1"}, {"cx33", "fsn1"}, {"cax11", "nbg1"}}},
}

// consolidations are pools that call for a merge, a downsize and an upsize. A cx23 holds one of their pods, and a cx33 two.
var consolidations = []struct {
	serverTypes []string
	pods        int
}{
	{[]string{"cx23", "cx23"}, 2},
	{[]string{"cx33"}, 1},
	{slices.Repeat([]string{"cx23"}, poolMaxima["a"]), poolMaxima["a"] + 1},
}

// scenario is what the user has set up. All limits of the test come from it, and from the disturbances.
type scenario struct {
	quirks sim.Quirks
	flags  hetzner.AutoscalerFlags
	// access lets the provider reach Kubernetes.
	access, expander            bool
	network, subnetFlow, placed bool
	// oldPrices dates the run to before Hetzner's last rise in prices.
	oldPrices bool
	// crowded has a new pod take the room first, whenever the provider evicts one.
	crowded bool
	// soak runs on for over an hour after the disturbances, so that every server's hour ends.
	soak bool

	// The rest is about pool a. rolls has it replace its outdated nodes, within cap euros a month.
	rolls, keepsPaidHour bool
	minimum              int
	cap                  float64
	menu                 menu
	// edition is in its user data, and rises with each reload that makes its servers out of date.
	edition int

	consolidates, paused bool
	// pausesDrain has the user pause the pool as soon as the provider next evicts a pod.
	pausesDrain bool
	// window is the zero value if the pool has none.
	window window
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func drawScenario(r *rand.Rand, seed uint64) scenario {
	oneIn := func(n int) bool { return r.IntN(n) == 0 }
	s := scenario{
		quirks: sim.RandomQuirks(seed), flags: hetzner.StockAutoscalerFlags(), access: !oneIn(4), expander: !oneIn(3),
		network: !oneIn(3), placed: oneIn(4), soak: oneIn(10), crowded: oneIn(5), oldPrices: oneIn(4),
		rolls: !oneIn(3), minimum: r.IntN(3), cap: pick(r, 30.0, 1000, 1000), menu: pick(r, menus...),
	}
	s.subnetFlow = s.network && oneIn(2)
	if !oneIn(5) {
		s.flags.UnneededTime, s.flags.UnreadyTime = pick(r, 0, time.Minute), 5*time.Minute
	}
	s.flags.ScaleDownEnabled = !oneIn(12)
	if oneIn(8) {
		s.flags.MaxNodesTotal = 8
	}
	s.consolidates, s.pausesDrain = oneIn(3), oneIn(4)
	if s.consolidates {
		s.menu, s.cap = twoSizes, pick(r, 55.0, 1000) // Either holds the servers that it inherits.
	}
	if oneIn(3) {
		s.window = drawWindow(r)
	}
	return s
}

func (s scenario) offers(pool string) []offer {
	return map[string][]offer{"a": s.menu.offers, "b": {{"cax11", "fsn1"}}, "c": {{"cx33", "nbg1"}}}[pool]
}

func (s scenario) editionMark() string { return fmt.Sprintf("--edition=%d]", s.edition) }

func (s scenario) String() string {
	return fmt.Sprintf("access %t, expander %t, scale-down %t, unneeded %s, total %d, old prices %t, crowded %t, rolls %t, minimum %d, cap %v, %s, consolidates %t, %s, %+v",
		s.access, s.expander, s.flags.ScaleDownEnabled, s.flags.UnneededTime, s.flags.MaxNodesTotal, s.oldPrices, s.crowded, s.rolls, s.minimum, s.cap, s.menu.yaml,
		s.consolidates, s.disruption(), s.quirks)
}

// drawWorkload returns a pod of one of the kinds that have broken a drain or a purchase before.
func drawWorkload(r *rand.Rand, name string) harness.Pod {
	pod := pick(r,
		harness.Pod{}, harness.Pod{}, harness.Pod{Owner: harness.StatefulSet}, harness.Pod{Owner: harness.Job, Duration: 10 * time.Minute},
		harness.Pod{EmptyDir: true}, harness.Pod{Owner: harness.StatefulSet, LocalVolume: true}, harness.Pod{Owner: harness.Operator},
		harness.Pod{Owner: harness.NoOwner}, harness.Pod{Pinned: true}, harness.Pod{Tolerant: true},
		harness.Pod{Spread: corev1.LabelTopologyZone}, harness.Pod{Spread: corev1.LabelHostname},
		harness.Pod{Selector: map[string]string{corev1.LabelInstanceTypeStable: "cx23"}},
		harness.Pod{Selector: map[string]string{corev1.LabelTopologyRegion: "nbg1"}},
		harness.Pod{Selector: map[string]string{corev1.LabelArchStable: "arm64"}},
		harness.Pod{Millicores: 3000}, harness.Pod{Millicores: 99000},
	)
	if pod.Millicores == 0 {
		pod.Millicores = pick[int64](r, 100, 600, 1500)
	}
	pod.Workload, pod.StartTime, pod.StopTime = name, pick(r, 0, 15*time.Second), pick(r, 0, 30*time.Second)
	return pod
}

// reconfigure changes the settings at random. One new file in three has a mistake.
func (c *chaos) reconfigure() {
	r := c.rand
	if c.unreadable = c.Provider != nil && r.IntN(3) == 0; c.unreadable {
		half, _, _ := strings.Cut(c.goodFile, "runcmd")
		c.Configure(pick(r, "{ cut off", half,
			strings.Replace(c.goodFile, "fallbacks", "maxSize: 1O, fallbacks", 1), strings.ReplaceAll(c.goodFile, "cloudInit", "cloudInti")))
		c.notePause()
		return
	}
	if r.IntN(3) > 0 {
		c.edition++
		c.menu = pick(r, c.menu, pick(r, menus...))
	}
	c.keepsPaidHour = r.IntN(2) == 0
	c.writeConfig(r.IntN(3) > 0)
}

func (c *chaos) writeConfig(withPoolC bool) {
	text := harness.BaseConfig + "  keepPaidHour: false\n"
	if c.placed {
		text += "  placementGroups: auto\n"
	}
	if c.subnetFlow {
		text += "defaultSubnetIPRange: 10.0.1.0/24\n"
	}
	userData := fmt.Sprintf("#cloud-config\nruncmd: [/opt/join %s %s\n", harness.JoinToken, c.editionMark())
	text += fmt.Sprintf("nodeConfigs:\n  a: {%s, cloudInit: %q, serverLabels: {team: t%d}, keepPaidHour: %t, replace: {outdated: %t, notReadyFor: %s, consolidate: %t}, maxMonthlyCost: %v, disruption: %s}\n",
		c.menu.yaml, userData, c.rand.IntN(2), c.keepsPaidHour, c.rolls, notReadyFor, c.consolidates, c.cap, c.disruption())
	if withPoolC {
		text += fmt.Sprintf("  c: {minSize: 0, maxSize: %d, serverType: cx33, location: nbg1}\n", poolMaxima["c"])
	}
	c.goodFile, c.unreadable = text+"# end\n", false
	c.Configure(c.goodFile)
	c.notePause()
	c.freshAt = time.Now()
	clear(c.moves)
}
