package test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

func TestStockOutBacksThatOfferingOffInEveryPool(t *testing.T) {
	harness.BothWays(t, func(w *harness.World) {
		w.Cloud.SetStock("cx23", "fsn1", 0)
		w.Start()
		err := w.Increase("a", 5)
		w.Error(err)
		w.Equal(1, strings.Count(err.Error(), "error during placement"), "said once: %v", err)
		w.Empty(w.Group("a").Nodes())
		w.Equal([]string{"c"}, w.Open())
		w.ErrorContains(w.Increase("b", 1), "out-of-stock")
		w.Equal(1, w.Cloud.Counts().Route(sim.CreateServer))
		w.Pass(179 * time.Second)
		w.Equal([]string{"c"}, w.Open())
		w.Pass(2 * time.Second)
		w.Equal([]string{"a", "b", "c"}, w.Open())
	}, "2:5:cx23:fsn1:a", "0:5:cx23:fsn1:b", "0:5:cx23:nbg1:c")
}

func TestStockOutAfterTheCreateIsStillAStockOut(t *testing.T) {
	for _, form := range []sim.StockOutForm{sim.StockOutFailsCreate, sim.StockOutFailsStart} {
		for _, subnetFlow := range []bool{false, true} {
			harness.Simulate(t, sim.Quirks{StockOut: form}, func(w *harness.World) {
				w.UseNetwork(subnetFlow)
				w.Cloud.SetStock("cx23", "fsn1", 0)
				w.Start()
				w.NoError(w.Increase("web", 1))
				w.Pass(time.Minute)
				w.Empty(w.Cloud.Servers())
				w.True(w.FailedInstances("web")[0].Error.OutOfResources)
				w.Equal(status.OutOfStock, w.Gate("web").Reason)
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
			harness.BothWays(t, func(w *harness.World) {
				w.Cloud.SetQuota(c.quota, c.limit)
				w.Start()
				nodes := w.Grow("a", 1)
				w.Regexp("(?i)"+c.named+".*limit", w.Increase("a", 5))
				w.Equal(c.open, w.Open())
				w.NoError(w.Group("a").DeleteNodes(nodes))
				w.Len(w.Open(), 3)
			}, "0:9:cx23:fsn1:a", "0:9:cax11:hel1:b", "0:9:ccx13:fsn1:dedicated")
		})
	}
}

func TestNoCreateLeavesOnceAQuotaRefusalHasCome(t *testing.T) {
	harness.BothWays(t, func(w *harness.World) {
		w.Cloud.SetQuota(sim.ServerQuota, 10)
		w.Start()
		a := harness.NewAutoscaler(w)
		a.Pods = 20
		a.Run(4 * time.Minute)
		w.Equal(13, w.Cloud.Counts().Route(sim.CreateServer), "the first alone, then one wave")
		w.Equal(10, a.NodesIn("a"))
	}, twoPools...)
}

func TestFailedStartsBackOffLongerUntilOneStarts(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Env["HCLOUD_SCALE_UP_MODE"], w.Env["HCLOUD_READY_TIMEOUT"] = "blocking", "2h"
		w.Start()
		failAndWait := func(want time.Duration) {
			w.Cloud.SetFate(sim.First(3, "", sim.Fate{Fail: sim.CommandStart}))
			w.Error(w.Increase("web", 3))
			w.InDelta(want.Seconds(), time.Until(w.Gate("web").Until).Seconds(), 1)
			w.Zero(w.Headroom("web"))
			w.Pass(want)
		}
		for _, seconds := range []int{15, 30, 60, 120, 240, 300, 300} {
			failAndWait(time.Duration(seconds) * time.Second)
		}
		w.NoError(w.Increase("web", 1))
		failAndWait(15 * time.Second)
	}, web)
}

func TestOneBadPoolSparesTheOthers(t *testing.T) {
	for _, c := range []struct {
		name, settings, cause string
		prepare               func(*harness.World)
	}{
		{"missing firewall", "{firewalls: [nope]}", `no firewall "nope"`, nil},
		{"missing placement group", "{placementGroup: nope}", `no placement group "nope"`, nil},
		{"missing image", "{imagesForArch: {amd64: os=nope}}", `labels "os=nope"`, nil},
		{"image of another architecture", "{imagesForArch: {amd64: 777}}", "is for arm", func(w *harness.World) { w.Cloud.AddImage(sim.Image{ID: 777, Architecture: "arm"}) }},
		{"missing subnet", "{subnetIPRange: 10.0.9.0/24}", "no subnet of", func(w *harness.World) { w.UseNetwork(false) }},
		{"bad server label", "{serverLabels: {contact: a@b}}", "serverLabels", nil},
		{"retired type", "{}", "retired", func(w *harness.World) { w.Cloud.Retire("cx33") }},
		{"removed type", "{}", `no server type "cx33"`, func(w *harness.World) { w.Cloud.RemoveType("cx33") }},
	} {
		t.Run(c.name, func(t *testing.T) {
			harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
				old := harness.NodeOf(w.AddServer(sim.ServerSpec{Labels: harness.InPool("bad"), ServerType: "cx33"}))
				if c.prepare != nil {
					c.prepare(w)
				}
				w.Configure(harness.BaseConfig + "nodeConfigs: {bad: " + c.settings + "}")
				w.Start()
				w.Equal(w.Group("bad"), w.Provider.NodeGroupForNode(old))
				w.Equal([]string{"web"}, w.Open())
				w.ErrorContains(w.Increase("bad", 1), c.cause)
				template, err := w.Group("bad").TemplateNode()
				w.NoError(err)
				w.EqualValues(4, template.Status.Capacity.Cpu().Value())
				w.Grow("web", 1)
				w.NoError(w.Group("bad").DeleteNodes(harness.One(old)))
				w.Len(w.Cloud.Servers(), 1)
			}, "0:5:cx33:fsn1:bad", web)
		})
	}
}

func TestPoolRecoversOnceTheMissingThingIsMade(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Configure(harness.BaseConfig + "  firewalls: [late]")
		w.Start()
		w.Empty(w.Open())
		w.Cloud.AddFirewall("late")
		w.Pass(6 * time.Minute)
		w.Grow("web", 1)
	}, web)
}

func TestTypeRetiredWhileRunningStopsItsPool(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Start()
		w.Cloud.Retire("cx23", "fsn1")
		w.ErrorContains(w.Increase("a", 3), "retired")
		w.Pass(20 * time.Minute)
		w.Equal([]string{"b"}, w.Open())
		w.Equal(1, w.Cloud.Counts().Route(sim.CreateServer))
	}, twoPools...)
}

func TestFullPlacementGroupCapsOnlyItsPool(t *testing.T) {
	harness.BothWays(t, func(w *harness.World) {
		spread := w.Cloud.AddPlacementGroup("spread")
		for range 10 {
			w.AddServer(sim.ServerSpec{PlacementGroup: spread})
		}
		w.Configure(harness.BaseConfig + "nodeConfigs: {a: {placementGroup: spread}}")
		w.Start()
		w.ErrorContains(w.Increase("a", 2), "placement group")
		w.Equal(status.Full, w.Gate("a").Reason)
		w.Equal([]string{"b"}, w.Open())
	}, "0:5:cx23:fsn1:a", "0:5:cx23:fsn1:b")
}

func TestBadTokenIsNeverAnEmptyProject(t *testing.T) {
	for name, spoil := range map[string]func(*sim.Cloud, bool){"revoked": (*sim.Cloud).SetRevoked, "read-only": (*sim.Cloud).SetReadOnly} {
		t.Run(name, func(t *testing.T) {
			harness.BothWays(t, func(w *harness.World) {
				w.Start()
				nodes := w.Grow("a", 2)
				spoil(w.Cloud, true)
				w.Pass(5*time.Minute, nodes...)
				w.ErrorContains(w.Increase("a", 1), "token")
				w.ErrorContains(w.Increase("b", 1), "token")
				w.Empty(w.Open())
				w.Error(w.Group("a").DeleteNodes(nodes[:1]))
				w.Equal(2, w.Group("a").TargetSize())
				spoil(w.Cloud, false)
				w.Pass(2*time.Minute, nodes...)
				w.Grow("a", 1)
				w.Len(w.Cloud.Servers(), 3)
			}, twoPools...)
		})
	}
}

func TestRateLimitBacksNoGroupOff(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.UseNetwork(true)
		w.Start()
		w.NoError(w.Increase("web", 2))
		w.Cloud.Inject(sim.Fault{Refusal: &sim.Refusal{Status: http.StatusTooManyRequests, Code: "rate_limit_exceeded"}, For: 12 * time.Minute})
		w.Pass(11 * time.Minute)
		w.Contains(w.Pool("web").Reason, "rate limit")
		w.Equal(18, w.Headroom("web"))
		w.Pass(3 * time.Minute)
		w.True(w.Cloud.Servers()[1].Healthy())
		w.Equal(18, w.Headroom("web"))
	}, web)
}

func TestBatchStopsBuyingOnceItsServersFail(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Cloud.SetFate(sim.First(50, "", sim.Fate{Fail: sim.CommandStart}))
		w.Cloud.SetRemaining(sim.MainBucket, 40) // So that the creates go out slowly.
		w.Start()
		w.NoError(w.Increase("web", 50))
		for len(w.Pool("web").Failures) == 0 {
			w.Pass(time.Second)
		}
		bought := len(w.Cloud.Created())
		w.Pass(10 * time.Minute)
		w.Less(bought, 15, "polls do not wait behind the creates")
		w.LessOrEqual(len(w.Cloud.Created()), bought+1, "one may have been under way")
	}, "0:50:cx23:fsn1:web")
}

func TestOnePoolsFailingLookUpKeepsNoOtherShut(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Configure(harness.BaseConfig + "nodeConfigs: {a: {placementGroup: spread}, b: {firewalls: [late]}}")
		w.Cloud.Inject(sim.Fault{Route: sim.ListPlacementGroups, Refusal: sim.ServerError})
		w.Start()
		w.Pass(time.Hour)
		w.Zero(w.Headroom("b"))
		w.Cloud.AddFirewall("late")
		w.Pass(20 * time.Minute)
		w.Positive(w.Headroom("b"))
	}, twoPools...)
}
