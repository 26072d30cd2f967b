package test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

func TestTemplateIsFilledForEachOfferingAndRotatesSecrets(t *testing.T) {
	secret := filepath.Join(t.TempDir(), "token")
	write := func(w *harness.World, text string) { w.NoError(os.WriteFile(secret, []byte(text+"\n"), 0o600)) }
	withPool(t, plainPool+`, fallbacks: [{serverType: cax11, location: hel1}], labels: {a: b}, replace: {outdated: true},
    cloudInitTemplate: "#!/bin/sh\njoin @@file:`+secret+`@@ @@labels@@ @@serverType@@ @@location@@ @@arch@@"}`, func(a *harness.Autoscaler) {
		a.Submit(1, ordinary)
		a.Run(2 * time.Minute)
		write(a.World, "second")
		a.Submit(1, selecting(corev1.LabelArchStable, "arm64"))
		a.Run(20 * time.Minute)
		servers := a.Cloud.Created()
		a.Len(servers, 2, "a new secret makes no node out of date")
		a.Equal("#!/bin/sh\njoin "+harness.JoinToken+" a=b,hcloud/node-group=web cx23 fsn1 amd64", servers[0].UserData)
		a.Equal("#!/bin/sh\njoin second a=b,hcloud/node-group=web cax11 hel1 arm64", servers[1].UserData)
		a.Status()
	}, func(w *harness.World) { write(w, harness.JoinToken) })
}

func TestPoolStopsBuyingForPodsThatItsNodesCannotTake(t *testing.T) {
	for want, pod := range map[string]harness.Pod{"tier=gpu": selecting("tier", "gpu"), "less than": {MiB: 3000}} {
		withPool(t, "{maxSize: 9, serverType: cx23, locations: [fsn1, nbg1, hel1], labels: {tier: gpu}}", func(a *harness.Autoscaler) {
			a.Register = func(s sim.Server) *corev1.Node {
				node := harness.NodeOf(s)
				node.Status.Allocatable = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("2"), corev1.ResourceMemory: resource.MustParse("2Gi")}
				return node
			}
			a.Submit(1, pod)
			a.Run(90 * time.Minute)
			a.Restart()
			a.Run(10 * time.Minute)
			a.Len(a.Cloud.Created(), 1)
			a.Contains(notes(a), want)
			a.Len(events(a.World, "HetznerNodeDiffers"), 1)
		})
	}
}

func TestNodeWithoutItsTaintIsNoTemplate(t *testing.T) {
	withPool(t, plainPool+", taints: ['ci=yes:NoSchedule']}", func(a *harness.Autoscaler) {
		a.Submit(1, harness.Pod{Millicores: 1500, Tolerant: true})
		a.Run(3 * time.Minute)
		a.Contains(notes(a), "ci=yes:NoSchedule")
		a.Len(a.Templates["web"].Spec.Taints, 1, "other pods buy no server here")
	})
}

func TestAutoPlacementMakesAndRemovesGroups(t *testing.T) {
	harness.BothWays(t, func(w *harness.World) {
		w.Cloud.AddPlacementGroup("theirs")
		w.Cloud.Inject(sim.Fault{Route: sim.CreatePlacementGroup, Drop: true, Applied: true, Count: 1})
		w.Configure(harness.BaseConfig + "  placementGroups: auto")
		w.Start()
		nodes := append(w.Grow("web", 18), w.Grow("web", 7)...)
		w.Equal([]int{0, 10, 10, 5}, w.Cloud.PlacementGroups())
		w.NoError(w.Group("web").DeleteNodes(nodes[1:]))
		w.Pass(3*time.Minute, nodes[0])
		w.Equal([]int{0, 1}, w.Cloud.PlacementGroups())
	}, "0:30:cx23:fsn1:web")
}

func TestListedPlacementGroupsAreFilledInTurn(t *testing.T) {
	harness.BothWays(t, func(w *harness.World) {
		first := w.Cloud.AddPlacementGroup("one")
		w.Cloud.AddPlacementGroup("two")
		w.Configure(harness.BaseConfig + "  placementGroups: [one, two]")
		w.Start()
		time.AfterFunc(300*time.Millisecond, func() { w.AddServer(sim.ServerSpec{PlacementGroup: first}) })
		w.NoError(w.Increase("web", 15))
		w.Pass(time.Minute)
		w.NoError(w.Increase("web", 9))
		w.Pass(time.Minute)
		w.Equal([]int{10, 10}, w.Cloud.PlacementGroups())
		w.Equal(status.Full, w.Gate("web").Reason)
	}, "0:30:cx23:fsn1:web")
}

func TestServersTakeOnlyTheUsersAddresses(t *testing.T) {
	harness.BothWays(t, func(w *harness.World) {
		egress := map[string]string{"role": "egress"}
		var usable []int64
		for range 3 {
			usable = append(usable, w.Cloud.AddPrimaryIP(sim.PrimaryIP{Labels: egress}))
		}
		for _, other := range []sim.PrimaryIP{{}, {Labels: egress, Location: "hel1"}, {Labels: egress, AutoDelete: true}} {
			w.Cloud.AddPrimaryIP(other)
		}
		w.Cloud.Inject(sim.Fault{Route: sim.CreateServer, Drop: true, Applied: true, Count: 1})
		w.Configure(harness.BaseConfig + "  primaryIPs: role=egress")
		w.Start()
		go func() { _ = w.Increase("b", 1) }() // The two pools race.
		_ = w.Increase("a", 4)
		w.Pass(time.Minute)
		w.Len(w.Cloud.Created(), 3)
		w.Contains(w.Gate("a").Message, "no primary IP is free in fsn1")

		first := w.Cloud.Servers()[0]
		w.NoError(w.Group(first.Labels[harness.PoolLabel]).DeleteNodes(harness.One(harness.NodeOf(first))))
		w.Grow("a", 1)
		var taken []int64
		for _, s := range w.Cloud.Servers() {
			taken = append(taken, s.PrimaryIPs...)
			w.False(s.IPv6)
		}
		w.ElementsMatch(usable, taken)
	}, "0:9:cx23:fsn1:a", "0:9:cx23:fsn1:b")
}

func TestPoolsHaveTheirOwnAddressesAndKeys(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		shared, ops, firewall := w.Cloud.AddSSHKey("shared"), w.Cloud.AddSSHKey("ops"), w.Cloud.AddFirewall("nodes")
		w.UseNetwork(false)
		w.Env["HCLOUD_SSH_KEY"], w.Env["HCLOUD_FIREWALL"] = "shared", "nodes"
		w.Env["HCLOUD_CLUSTER_CONFIG_OVERLAY"] = "nodeConfigs: {b: {publicIPv4: no, publicIPv6: false, sshKeys: [ops]}}"
		w.Start()
		w.Grow("a", 1)
		w.Grow("b", 1)
		a, b := w.Cloud.Servers()[0], w.Cloud.Servers()[1]
		w.Equal([][]int64{{shared}, {firewall}, {ops}, nil}, [][]int64{a.SSHKeys, a.Firewalls, b.SSHKeys, b.Firewalls})
		w.Equal([]bool{true, true, false, false}, []bool{a.IPv4, a.IPv6, b.IPv4, b.IPv6})
		w.Contains(b.UserData, harness.JoinToken, "the overlay keeps the rest")
	}, twoPools...)
}

func TestPodIsToldOnceWhyItsGroupIsClosed(t *testing.T) {
	withPool(t, plainPool+"}", func(a *harness.Autoscaler) {
		a.Cloud.SetStock("cx23", "fsn1", 0)
		pod := a.Submit(1, ordinary)[0]
		a.Submit(1, unfit)
		a.Run(time.Hour)
		told := events(a.World, "HetznerNoServer")
		a.Len(told, 1)
		a.Regexp(pod.Name+": .*sold out", told[0])
	})
}

func TestNothingIsBoughtByATemplateThatTheLoopHasProvedWrong(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Configure(harness.BaseConfig + "  labels: {gpu: large}")
		w.Start()
		w.Grow("web", 1)
		w.NoError(w.Increase("web", 1))
		w.Len(w.Cloud.Created(), 1)

		w.Pass(time.Second)
		w.NotContains(w.Template("web").Labels, "gpu")
		w.NoError(w.Increase("web", 1))
		w.Len(w.Cloud.Created(), 2)
	}, web)
}
