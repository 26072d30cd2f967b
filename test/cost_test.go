package test

import (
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
	restartProvider(a)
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

// leaveEmptyNodes keeps the provider from removing the empty nodes of a test that runs no pods.
func leaveEmptyNodes(w *harness.World) { w.Configure(harness.BaseConfig + "  keepPaidHour: false\n") }
