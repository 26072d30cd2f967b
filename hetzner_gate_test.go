package hetzner_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/sim"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/status"
)

// open lists the groups that have headroom.
func (w *world) open() (ids []string) {
	for _, g := range w.provider.NodeGroups() {
		w.LessOrEqual(g.MinSize(), g.MaxSize())
		if g.MaxSize() > g.TargetSize() {
			ids = append(ids, g.ID())
		}
	}
	return ids
}

func (w *world) gate(pool string) status.Gate { return w.pool(pool).Groups[0].Gate }

func (w *world) dismissFailures(id string) {
	for _, instance := range w.failedInstances(id) {
		w.NoError(w.group(id).DeleteNodes(one(fakeNode(instance.ID, "create-error"))))
	}
}

func TestStockOutRestsThatOfferingInEveryPool(t *testing.T) {
	bothWays(t, func(w *world) {
		w.cloud.SetStock("cx23", "fsn1", 0)
		w.start()
		err := w.increase("a", 5)
		w.Error(err)
		w.Equal(1, strings.Count(err.Error(), "error during placement"), "said once: %v", err)
		w.Empty(w.group("a").Nodes())
		w.Equal([]string{"c"}, w.open())
		w.ErrorContains(w.increase("b", 1), "out-of-stock")
		w.Equal(1, w.cloud.Counts().Route(sim.CreateServer))
		w.pass(179 * time.Second)
		w.Equal([]string{"c"}, w.open())
		w.pass(2 * time.Second)
		w.Equal([]string{"a", "b", "c"}, w.open())
	}, "2:5:cx23:fsn1:a", "0:5:cx23:fsn1:b", "0:5:cx23:nbg1:c")
}

func TestStockOutAfterTheCreateIsStillAStockOut(t *testing.T) {
	for _, form := range []sim.StockOutForm{sim.StockOutFailsCreate, sim.StockOutFailsStart} {
		for _, subnetFlow := range []bool{false, true} {
			simulate(t, sim.Quirks{StockOut: form}, func(w *world) {
				w.useNetwork(subnetFlow)
				w.cloud.SetStock("cx23", "fsn1", 0)
				w.start()
				w.NoError(w.increase("web", 1))
				w.pass(time.Minute)
				w.Empty(w.cloud.Servers())
				w.True(w.failedInstances("web")[0].Error.OutOfResources)
				w.Equal(status.OutOfStock, w.gate("web").Reason)
			}, web)
		}
	}
}

func TestQuotaClosesAllThatItCoversUntilWeDelete(t *testing.T) {
	for _, c := range []struct {
		quota sim.Quota
		limit int
		named string
		open  []string
	}{
		{sim.ServerQuota, 1, "server", nil},
		{sim.PrimaryIPQuota, 2, "primary", nil},
		{sim.SharedCoreQuota, 2, "shared", []string{"dedicated"}},
	} {
		t.Run(string(c.quota), func(t *testing.T) {
			bothWays(t, func(w *world) {
				w.cloud.SetQuota(c.quota, c.limit)
				w.start()
				nodes := w.grow("a", 1)
				w.Regexp("(?i)"+c.named+".*limit", w.increase("a", 5))
				w.Equal(c.open, w.open())
				w.NoError(w.group("a").DeleteNodes(nodes))
				w.Len(w.open(), 3)
			}, "0:9:cx23:fsn1:a", "0:9:cax11:hel1:b", "0:9:ccx13:fsn1:dedicated")
		})
	}
}

func TestNoCreateLeavesOnceAQuotaRefusalHasCome(t *testing.T) {
	bothWays(t, func(w *world) {
		w.cloud.SetQuota(sim.ServerQuota, 10)
		w.start()
		a := newAutoscaler(w)
		a.pods = 20
		a.run(4 * time.Minute)
		w.Equal(13, w.cloud.Counts().Route(sim.CreateServer), "the first alone, then one wave")
		w.Equal(10, a.nodesIn("a"))
	}, twoPools...)
}

func TestFailedStartsRestLongerUntilOneStarts(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.env["HCLOUD_SCALE_UP_MODE"], w.env["HCLOUD_READY_TIMEOUT"] = "blocking", "2h"
		w.start()
		failAndRest := func(want time.Duration) {
			w.cloud.SetFate(sim.First(3, "", sim.Fate{Fail: sim.CommandStart}))
			w.Error(w.increase("web", 3))
			w.InDelta(want.Seconds(), time.Until(w.gate("web").Until).Seconds(), 1)
			w.Zero(w.headroom("web"))
			w.pass(want)
		}
		for _, seconds := range []int{30, 60, 120, 240, 300, 300} {
			failAndRest(time.Duration(seconds) * time.Second)
		}
		w.NoError(w.increase("web", 1))
		failAndRest(30 * time.Second)
	}, web)
}

func TestOneBadPoolSparesTheOthers(t *testing.T) {
	for _, c := range []struct {
		name, settings, cause string
		prepare               func(*world)
	}{
		{"missing firewall", "{firewalls: [nope]}", `no firewall "nope"`, nil},
		{"missing placement group", "{placementGroup: nope}", `no placement group "nope"`, nil},
		{"missing image", "{imagesForArch: {amd64: os=nope}}", `labels "os=nope"`, nil},
		{"image of another architecture", "{imagesForArch: {amd64: 777}}", "is for arm", func(w *world) { w.cloud.AddImage(sim.Image{ID: 777, Architecture: "arm"}) }},
		{"missing subnet", "{subnetIPRange: 10.0.9.0/24}", "no subnet of", func(w *world) { w.useNetwork(false) }},
		{"bad server label", "{serverLabels: {contact: a@b}}", "serverLabels", nil},
		{"retired type", "{}", "retired", func(w *world) { w.cloud.Retire("cx33") }},
		{"removed type", "{}", `no server type "cx33"`, func(w *world) { w.cloud.RemoveType("cx33") }},
	} {
		t.Run(c.name, func(t *testing.T) {
			simulate(t, sim.Quirks{}, func(w *world) {
				old := nodeOf(w.addServer(sim.ServerSpec{Labels: inPool("bad"), ServerType: "cx33"}))
				if c.prepare != nil {
					c.prepare(w)
				}
				w.configure(baseConfig + "nodeConfigs: {bad: " + c.settings + "}")
				w.start()
				w.Equal(w.group("bad"), w.provider.NodeGroupForNode(old))
				w.Equal([]string{"web"}, w.open())
				w.ErrorContains(w.increase("bad", 1), c.cause)
				template, err := w.group("bad").TemplateNode()
				w.NoError(err)
				w.EqualValues(4, template.Status.Capacity.Cpu().Value())
				w.grow("web", 1)
				w.NoError(w.group("bad").DeleteNodes(one(old)))
				w.Len(w.cloud.Servers(), 1)
			}, "0:5:cx33:fsn1:bad", web)
		})
	}
}

func TestPoolRecoversOnceTheMissingThingIsMade(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.configure(baseConfig + "  firewalls: [late]")
		w.start()
		w.Empty(w.open())
		w.cloud.AddFirewall("late")
		w.pass(6 * time.Minute)
		w.grow("web", 1)
	}, web)
}

func TestMissingNameInAVariableIsOnlyAWarning(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		variables := []string{"HCLOUD_NETWORK", "HCLOUD_FIREWALL", "HCLOUD_SSH_KEY"}
		for _, variable := range variables {
			w.env[variable] = "shop"
		}
		w.start()
		w.grow("a", 1)
		for _, variable := range variables {
			w.Len(w.logged(variable+" is ignored"), 1)
		}
		w.Len(w.status().Findings, 3)
	}, twoPools...)
}

func TestTypeRetiredWhileRunningStopsItsPool(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.start()
		w.cloud.Retire("cx23", "fsn1")
		w.ErrorContains(w.increase("a", 3), "retired")
		w.pass(20 * time.Minute)
		w.Equal([]string{"b"}, w.open())
		w.Equal(1, w.cloud.Counts().Route(sim.CreateServer))
	}, twoPools...)
}

func TestFullPlacementGroupCapsOnlyItsPool(t *testing.T) {
	bothWays(t, func(w *world) {
		spread := w.cloud.AddPlacementGroup("spread")
		for range 10 {
			w.addServer(sim.ServerSpec{PlacementGroup: spread})
		}
		w.configure(baseConfig + "nodeConfigs: {a: {placementGroup: spread}}")
		w.start()
		w.ErrorContains(w.increase("a", 2), "placement group")
		w.Equal(status.Full, w.gate("a").Reason)
		w.Equal([]string{"b"}, w.open())
	}, "0:5:cx23:fsn1:a", "0:5:cx23:fsn1:b")
}

func TestFullSubnetDeletesTheHalfMadeServers(t *testing.T) {
	for _, quirks := range []sim.Quirks{{}, {OldErrors: true}, {FullNetworkFailsAction: true}} {
		t.Run(fmt.Sprintf("old errors=%t, failed action=%t", quirks.OldErrors, quirks.FullNetworkFailsAction), func(t *testing.T) {
			simulate(t, quirks, func(w *world) {
				_, err := w.cloud.AddNetwork(sim.Network{Name: "tiny", Subnets: []string{"10.0.1.0/29"}})
				w.NoError(err)
				w.env["HCLOUD_NETWORK"] = "tiny"
				w.configure(baseConfig + "defaultSubnetIPRange: 10.0.1.0/29")
				w.start()
				w.NoError(w.increase("web", 10))
				w.pass(2 * time.Minute)
				w.NotEmpty(w.cloud.Deletions())
				w.Len(w.cloud.Servers(), w.group("web").TargetSize())
				for _, s := range w.cloud.Servers() {
					w.True(s.Healthy())
				}
				w.Equal(status.Full, w.gate("web").Reason)
			}, web)
		})
	}
}

func TestBadTokenIsNeverAnEmptyProject(t *testing.T) {
	for name, spoil := range map[string]func(*sim.Cloud, bool){"revoked": (*sim.Cloud).SetRevoked, "read-only": (*sim.Cloud).SetReadOnly} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, func(w *world) {
				w.start()
				nodes := w.grow("a", 2)
				spoil(w.cloud, true)
				w.pass(5*time.Minute, nodes...)
				w.ErrorContains(w.increase("a", 1), "token")
				w.Empty(w.open())
				w.Error(w.group("a").DeleteNodes(nodes[:1]))
				w.Equal(2, w.group("a").TargetSize())
				spoil(w.cloud, false)
				w.pass(2*time.Minute, nodes...)
				w.grow("a", 1)
				w.Len(w.cloud.Servers(), 3)
			}, twoPools...)
		})
	}
}

func TestRateLimitClosesNoGate(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.useNetwork(true)
		w.start()
		w.NoError(w.increase("web", 2))
		w.cloud.Inject(sim.Fault{Refusal: &sim.Refusal{Status: http.StatusTooManyRequests, Code: "rate_limit_exceeded"}, For: 12 * time.Minute})
		w.pass(11 * time.Minute)
		w.Contains(w.pool("web").Reason, "rate limit")
		w.pass(3 * time.Minute)
		w.True(w.cloud.Servers()[1].Healthy())
		w.Empty(w.logged("Gate closed"))
	}, web)
}

func TestBatchStopsBuyingOnceItsServersFail(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.cloud.SetFate(sim.First(50, "", sim.Fate{Fail: sim.CommandStart}))
		w.cloud.SetRemaining(sim.MainBucket, 40) // So that the creates go out slowly.
		w.start()
		w.NoError(w.increase("web", 50))
		for len(w.pool("web").Failures) == 0 {
			w.pass(time.Second)
		}
		bought := len(w.cloud.Created())
		w.pass(10 * time.Minute)
		w.Less(bought, 15, "polls do not wait behind the creates")
		w.LessOrEqual(len(w.cloud.Created()), bought+1, "one may have been under way")
	}, "0:50:cx23:fsn1:web")
}

func TestOnePoolsFailingLookUpKeepsNoOtherShut(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.configure(baseConfig + "nodeConfigs: {a: {placementGroup: spread}, b: {firewalls: [late]}}")
		w.cloud.Inject(sim.Fault{Route: sim.ListPlacementGroups, Refusal: sim.ServerError})
		w.start()
		w.pass(time.Hour)
		w.Zero(w.headroom("b"))
		w.cloud.AddFirewall("late")
		w.pass(20 * time.Minute)
		w.Positive(w.headroom("b"))
	}, twoPools...)
}
