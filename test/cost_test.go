package test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// plainPool is an entry that lacks its closing brace. A cx23 costs 5.99 a month with its address.
const plainPool = "{maxSize: 20, serverType: cx23, location: fsn1"

// adopt adds joined servers of the given ages.
func adopt(a *harness.Autoscaler, spec sim.ServerSpec, ages ...time.Duration) {
	a.Register = harness.NodeOf
	for _, age := range ages {
		spec.Labels, spec.Age = harness.InPool("web"), age
		a.AddServer(spec)
	}
	a.Kill()
	a.Boot()
}

func reconfigure(a *harness.Autoscaler, pool string) {
	a.Configure(harness.BaseConfig + "nodeConfigs:\n  web: " + pool + "\n# end\n")
}

func events(w *harness.World, reason string) (messages []string) {
	for _, e := range w.Kubernetes.Events() {
		if e.Reason == reason {
			messages = append(messages, e.InvolvedObject.Name+": "+e.Message)
		}
	}
	return messages
}

func TestIdleNodesStayUntilTheirPaidHourNearlyEnds(t *testing.T) {
	const m = time.Minute
	for _, unneeded := range []time.Duration{10 * m, 10 * time.Second} {
		everyWiring(t, plainPool+"}", func(a *harness.Autoscaler) {
			a.UnneededTime = unneeded
			adopt(a, sim.ServerSpec{}, 0, 5*m, 10*m, 70*m, 1450*m, 45*m, 44*m, 106*m)
			a.Run(17 * m)
			a.Len(a.Cloud.Servers(), 5)
			if a.Kubernetes != nil {
				a.True(a.Pool("web").Servers[0].Kept)
				a.Contains(strings.Join(events(a.World, "HetznerPaidHour"), "\n"), "paid until 01:00")
			}
			a.Run(43 * m)
			a.Len(a.Cloud.Deletions(), 8)
			for _, d := range a.Cloud.Deletions() {
				a.GreaterOrEqual(d.Time.Sub(d.Server.Created)%time.Hour, 54*m)
			}
		})
	}
}

func TestShortJobsShareOnePaidHour(t *testing.T) {
	for keep, servers := range map[string]int{"true": 2, "false": 4} {
		withPool(t, plainPool+", keepPaidHour: "+keep+"}", func(a *harness.Autoscaler) {
			for range 4 {
				a.Submit(1, harness.Pod{Millicores: 1000, Duration: 5 * time.Minute})
				a.Run(30 * time.Minute)
			}
			a.Len(a.Cloud.Created(), servers)
			a.InDelta(servers, a.Metric("hcloud_autoscaler_pool_billed_hours_total"), 0)
			a.InDelta(a.Cloud.Bill(), a.Metric("hcloud_autoscaler_pool_billed_cost_total"), 1e-9)
		})
	}
}

func TestPaidNodeStaysWhileAnotherIsStarting(t *testing.T) {
	withPool(t, plainPool+"}", func(a *harness.Autoscaler) {
		adopt(a, sim.ServerSpec{}, time.Minute)
		a.Run(time.Minute)
		a.JoinTime = time.Hour
		a.NoError(a.Increase("web", 1))
		a.Kubernetes.Put(harness.NodeOf(a.Cloud.Servers()[1]), corev1.ConditionFalse)
		a.Run(5 * time.Minute)
		a.Empty(a.Cloud.Deletions())
	})
}

func TestNodeThatMissedItsHourIsNotKeptAgain(t *testing.T) {
	withPool(t, plainPool+"}", func(a *harness.Autoscaler) {
		adopt(a, sim.ServerSpec{}, 50*time.Minute)
		a.DelayAfterAdd = 15 * time.Minute
		a.Submit(1, large)
		a.Submit(2, ordinary)
		a.Run(time.Minute)
		a.Finish(a.Waiting...)
		a.Evacuate(a.Cloud.Servers()[0].ID)
		a.Run(17 * time.Minute)
		a.Len(a.Cloud.Deletions(), 1)
	})
}

func TestNothingIsKeptWhileAPurchaseIsBlocked(t *testing.T) {
	const other = "\n  other: {maxSize: 5, serverType: cx43, location: fsn1}"
	for name, pools := range map[string]string{
		"quota":   plainPool + "}" + other,
		"maximum": "{maxSize: 2, serverType: cx23, location: fsn1, fallbacks: [{serverType: cx43}]}",
		"cap":     plainPool + "}" + other + "\nmaxMonthlyCost: 20",
	} {
		t.Run(name, func(t *testing.T) {
			withPool(t, pools, func(a *harness.Autoscaler) {
				if adopt(a, sim.ServerSpec{}, 0, 0); name == "quota" {
					a.Cloud.SetQuota(sim.ServerQuota, 2)
				}
				a.Run(5 * time.Minute)
				a.Empty(a.Cloud.Deletions())
				a.Submit(1, large)
				a.Run(8 * time.Minute)
				a.Empty(a.Waiting)
			})
		})
	}
}

func TestMinimumHoldsAtTheEndOfPaidHours(t *testing.T) {
	withPool(t, "{minSize: 2, maxSize: 9, serverType: cx23, locations: [fsn1, nbg1, hel1]}", func(a *harness.Autoscaler) {
		pods := a.Submit(6, ordinary)
		a.Run(3 * time.Minute)
		a.Finish(pods...)
		a.Run(57 * time.Minute)
		a.Len(a.Cloud.Servers(), 2)
		a.Len(a.Cloud.Created(), 6)
	})
}

func TestPoolsHaveTheirOwnUnneededTime(t *testing.T) {
	withPool(t, plainPool+", keepPaidHour: false, autoscalingOptions: {scaleDownUnneededTime: 20s}}", func(a *harness.Autoscaler) {
		a.UnneededTime = time.Hour
		adopt(a, sim.ServerSpec{}, 0)
		a.Run(time.Minute)
		a.Empty(a.Cloud.Servers())
	})
}

func TestCapLimitsWhatIsBought(t *testing.T) {
	everyWiring(t, "{minSize: 9, maxSize: 20, serverType: cx33, location: fsn1, fallbacks: [{serverType: cx23}], maxMonthlyCost: 24}", func(a *harness.Autoscaler) {
		a.Submit(20, ordinary)
		a.Run(5 * time.Minute)
		a.Equal(map[string]int{"cx33/fsn1": 2, "cx23/fsn1": 1}, bought(a.World))
		a.Equal(status.CostCap, a.Gate("web").Reason)
		a.InDelta(23.97, a.Status().MonthlyCost, 1e-9)
		a.InDelta(1, a.Metric("hcloud_autoscaler_pool_cost_capped"), 0)
		if a.Kubernetes != nil {
			a.Len(events(a.World, "HetznerCostCapReached"), 1)
		}
		reconfigure(a, plainPool+", maxMonthlyCost: 1}")
		a.Run(2 * time.Hour)
		a.Len(a.Cloud.Servers(), 3, "a lowered cap deletes nothing")
	})
}

func TestCapOfAllPoolsHoldsForTheirSum(t *testing.T) {
	withPool(t, plainPool+"}\n  other: "+plainPool+"}\nmaxMonthlyCost: 17.97", func(a *harness.Autoscaler) {
		a.NoError(a.Increase("web", 2))
		a.NoError(a.Increase("other", 5))
		a.Len(a.Cloud.Created(), 3)
	})
}

func TestUnknownPriceBuysNothingUnderACap(t *testing.T) {
	withPool(t, plainPool+", maxMonthlyCost: 100}", func(a *harness.Autoscaler) {
		a.Submit(1, ordinary)
		a.Run(time.Minute)
		a.Empty(a.Cloud.Created())
		a.Contains(a.Gate("web").Message, "not known")
		a.Cloud.Heal()
		a.Run(5 * time.Minute)
		a.Empty(a.Waiting)
	}, func(w *harness.World) {
		w.Cloud.Inject(sim.Fault{Route: sim.GetPricing, Refusal: sim.ServerError, For: time.Hour})
	})
}

func TestScheduledNodesAreThereWhenTheWindowOpens(t *testing.T) {
	// Virtual time begins on a Saturday at 00:00 UTC.
	everyWiring(t, plainPool+`, schedule: [{days: [Sat], from: "02:00", to: "04:30", timeZone: Europe/Berlin, minSize: 3}]}`, func(a *harness.Autoscaler) {
		a.EnforceMinimum = false
		a.Run(53 * time.Minute)
		a.Empty(a.Cloud.Created())
		a.Run(6 * time.Minute)
		a.Equal(3, a.NodesIn("web"))
		a.Run(150 * time.Minute)
		a.Empty(a.Cloud.Deletions())
		a.Run(30 * time.Minute)
		a.Empty(a.Cloud.Servers())
		a.Len(a.Cloud.Created(), 3)
	})
}

func TestSurchargeOfFallbacksIsShown(t *testing.T) {
	withPool(t, plainPool+", fallbacks: [{serverType: cpx22}]}", func(a *harness.Autoscaler) {
		a.Cloud.SetStock("cx23", "fsn1", 1)
		a.Submit(3, ordinary)
		a.Run(2 * time.Minute)
		a.InDelta(2*(19.49-5.49), a.Status().MonthlySurcharge, 1e-9)
	})
}
