package test

import (
	"slices"
	"testing"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// The model of the autoscaler fails any test in which a Node changes its group during its deletion.

// slowToStop keeps the drain of its node going for several loops.
var slowToStop = harness.Pod{Millicores: 100, StopTime: 3 * time.Minute}

// beginDrain leaves two nodes of the given age with a small pod each, one of which is being drained.
func beginDrain(a *harness.Autoscaler, age time.Duration) {
	adopt(a, sim.ServerSpec{}, age, age)
	time.Sleep(a.JoinTime)
	pods := a.Submit(2, slowToStop)
	for began := time.Now(); pods[0].Moves+pods[1].Moves == 0; a.Run(a.Scan) {
		a.Less(time.Since(began), time.Hour, "no drain begins")
	}
}

func TestNodeKeepsItsGroupWhileItsSiblingsGo(t *testing.T) {
	everyWiring(t, "{maxSize: 30, serverType: cx23, location: fsn1}", func(a *harness.Autoscaler) {
		a.DeleteDelay = 5 * time.Second
		adopt(a, sim.ServerSpec{}, slices.Repeat([]time.Duration{53 * time.Minute}, 30)...)
		time.Sleep(a.JoinTime)
		a.Submit(2, slowToStop)
		a.Run(10 * time.Minute)
		a.Len(a.Cloud.Servers(), 1)
	})
}

func TestNodeKeepsItsGroupWhenItsHourEndsDuringItsDrain(t *testing.T) {
	everyWiring(t, plainPool+"}", func(a *harness.Autoscaler) {
		beginDrain(a, 58*time.Minute)
		a.Run(5 * time.Minute)
		a.Len(a.Cloud.Servers(), 1)
	})
}

func TestNodeKeepsItsGroupThroughAReloadDuringItsDrain(t *testing.T) {
	const pool = "{maxSize: 9, location: fsn1, keepPaidHour: false, "
	for name, after := range map[string]string{
		"another first type": pool + "serverType: cx33}",
		"new labels":         pool + "serverType: cx23, labels: {tier: web}}",
		"paid hours":         plainPool + "}",
	} {
		t.Run(name, func(t *testing.T) {
			everyWiring(t, pool+"serverType: cx23}", func(a *harness.Autoscaler) {
				beginDrain(a, 55*time.Minute)
				reconfigure(a, after)
				a.Run(5 * time.Minute)
				a.Len(a.Cloud.Servers(), 1)
			})
		})
	}
}

func TestDrainFromBeforeARestartIsRefusedOnce(t *testing.T) {
	withPool(t, plainPool+"}", func(a *harness.Autoscaler) {
		beginDrain(a, 53*time.Minute)
		restartProvider(a)
		a.Run(70 * time.Minute)
		a.Len(a.Cloud.Servers(), 1)
	})
}
