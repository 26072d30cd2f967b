package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// joiningIf lets only the servers register that pass the test.
func joiningIf(joins func(sim.Server) bool) func(sim.Server) *corev1.Node {
	return func(s sim.Server) *corev1.Node { return map[bool]*corev1.Node{true: harness.NodeOf(s)}[joins(s)] }
}

func TestPodsLeaveALocationThatNeverJoins(t *testing.T) {
	for name, pool := range map[string]string{
		"fallback": plainPool + ", fallbacks: [{location: nbg1}]}",
		"spread":   "{maxSize: 20, serverType: cx23, locations: [fsn1, nbg1]}",
	} {
		t.Run(name, func(t *testing.T) {
			everyWiring(t, pool, func(a *harness.Autoscaler) {
				a.Register = joiningIf(func(s sim.Server) bool { return s.Location != "fsn1" })
				a.Submit(5, ordinary)
				a.Run(12*time.Minute + 30*time.Second)
				a.Empty(a.Waiting)
				a.Equal(status.NotJoining, a.Gate("web").Reason)
				a.Run(3 * time.Hour)
				a.Equal(5, bought(a.World)["cx23/nbg1"])
				a.LessOrEqual(bought(a.World)["cx23/fsn1"], 5)
				a.Len(a.Cloud.Servers(), 5)
				a.Empty(a.Logged("Pool is unhealthy"), "an offering works")
			})
		})
	}
}

func TestUserDataThatIsBrokenEverywhereCostsOneBatch(t *testing.T) {
	everyWiring(t, plainPool+", fallbacks: [{location: nbg1}, {location: hel1}]}", func(a *harness.Autoscaler) {
		a.Register = joiningIf(func(sim.Server) bool { return false })
		a.Submit(5, ordinary)
		a.Run(35 * time.Minute)
		a.Equal(map[string]int{"cx23/fsn1": 5, "cx23/nbg1": 1, "cx23/hel1": 1}, bought(a.World))
		a.Equal(status.Unhealthy, a.Pool("web").Phase)
		a.Run(6 * time.Hour)
		a.LessOrEqual(len(a.Cloud.Created()), 7+9, "the tests thin out to one an hour")

		a.Register = joiningIf(func(s sim.Server) bool { return s.Location == "hel1" })
		a.Run(4 * time.Hour)
		a.Empty(a.Waiting, "each offering gets its turn")
	})
}

func TestRefusedSuccessorsLeaveThePoolHealthy(t *testing.T) {
	withPool(t, plainPool+", fallbacks: [{serverType: cpx22}]}", func(a *harness.Autoscaler) {
		skipToNewPrices(a)
		a.Cloud.SetStock("cx23", "fsn1", 0)
		fill(a, ordinary)
		refused := len(a.Logged("Create refused"))
		a.Run(4 * time.Hour)
		a.Greater(len(a.Logged("Create refused")), refused)
		a.Empty(a.Logged("Pool is unhealthy"))
	})
}

func TestSuccessorThatDoesNotJoinClosesNothingForPods(t *testing.T) {
	withPool(t, plainPool+", replace: {outdated: true}}", func(a *harness.Autoscaler) {
		fill(a, ordinary)
		a.Register = joiningIf(func(s sim.Server) bool { return s.Labels["hcloud-autoscaler/replaces"] == "" })
		reconfigure(a, plainPool+", replace: {outdated: true}"+newUserData)
		a.Run(12 * time.Minute)
		a.Submit(2, ordinary)
		a.Run(time.Minute)
		a.Empty(a.Waiting)
	})
}

func TestRenewedSecretReopensThePool(t *testing.T) {
	secret := filepath.Join(t.TempDir(), "token")
	write := func(w *harness.World, text string) { w.NoError(os.WriteFile(secret, []byte(text), 0o600)) }
	// The second is renewed while the servers with the old one are still awaited.
	for _, renewedAfter := range []time.Duration{4 * time.Hour, 9 * time.Minute} {
		withPool(t, plainPool+`, cloudInitTemplate: "#!/bin/sh\njoin @@file:`+secret+`@@"}`, func(a *harness.Autoscaler) {
			a.Register = joiningIf(func(s sim.Server) bool { return strings.Contains(s.UserData, "renewed") })
			a.Submit(3, ordinary)
			a.Run(renewedAfter)
			for renewedAfter > time.Hour && len(a.Cloud.Servers()) > 0 {
				a.Run(time.Minute)
			}
			write(a.World, "renewed")
			a.Run(2*time.Minute + 30*time.Second)
			a.Empty(a.Waiting)
			servers := a.Cloud.Created()
			for _, label := range []string{"hcloud-autoscaler/config-hash", "hcloud-autoscaler/config-parts"} {
				a.Equal(servers[0].Labels[label], servers[len(servers)-1].Labels[label])
			}
		}, func(w *harness.World) { write(w, harness.JoinToken) })
	}
}

func TestSecretThatIsRenewedOftenPreventsNoFailOver(t *testing.T) {
	secret := filepath.Join(t.TempDir(), "token")
	renew := func(w *harness.World) {
		w.NoError(os.WriteFile(secret, fmt.Append(nil, "token", time.Now().Unix()), 0o600))
	}
	withStockFlags(t, plainPool+`, fallbacks: [{location: nbg1}], cloudInitTemplate: "#!/bin/sh\njoin @@file:`+secret+`@@"}`, func(a *harness.Autoscaler) {
		a.Register = joiningIf(func(s sim.Server) bool { return s.Location != "fsn1" })
		a.Submit(5, ordinary)
		for range 4 {
			a.Run(8 * time.Minute)
			renew(a.World)
		}
		a.Empty(a.Waiting)
	}, renew)
}
