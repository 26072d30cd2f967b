package test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

const web = "0:20:cx23:fsn1:web"

func TestEverySettingReachesTheCreate(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		network := w.UseNetwork(false)
		shared, own := w.Cloud.AddFirewall("shared"), w.Cloud.AddFirewall("own")
		key, spread := w.Cloud.AddSSHKey("ops"), w.Cloud.AddPlacementGroup("spread")
		talos := map[string]string{"os": "talos"}
		w.Cloud.AddImage(sim.Image{Architecture: hcloud.ArchitectureARM, Labels: talos, Age: time.Hour})
		newest := w.Cloud.AddImage(sim.Image{Architecture: hcloud.ArchitectureARM, Labels: talos, Age: time.Minute})
		byID := w.Cloud.AddImage(sim.Image{Labels: talos})
		w.Env["HCLOUD_FIREWALL"], w.Env["HCLOUD_SSH_KEY"], w.Env["HCLOUD_PUBLIC_IPV6"] = "shared", fmt.Sprint(key), "false"
		w.Env["HCLOUD_CLUSTER_NAME"] = "prod"
		w.Configure(fmt.Sprintf(`
imagesForArch: {amd64: %d, arm64: os=talos}
nodeConfigs:
  x86: {cloudInit: "for x86", firewalls: [own, shared], placementGroup: spread, serverLabels: {team: shop}}
  arm: {cloudInit: "for arm", subnetIPRange: 10.0.1.0/25}
`, byID))
		w.Start()
		w.Grow("x86", 1)
		w.Grow("arm", 1)

		x86, arm := w.Cloud.Servers()[0], w.Cloud.Servers()[1]
		w.Regexp(`^x86-[0-9a-f]{16}$`, x86.Name)
		w.Equal([]string{"cx23", "fsn1", "for x86"}, []string{x86.ServerType, x86.Location, x86.UserData})
		w.Equal([]int64{byID, network, spread}, []int64{x86.ImageID, x86.Networks[0].Network, x86.PlacementGroup})
		w.Equal([]int64{shared, own}, x86.Firewalls)
		w.Equal([]int64{key}, x86.SSHKeys)
		w.True(x86.IPv4)
		w.False(x86.IPv6)
		w.Equal("shop", x86.Labels["team"])
		w.Equal([]string{"cax11", "hel1", "for arm"}, []string{arm.ServerType, arm.Location, arm.UserData})
		w.Equal(newest, arm.ImageID)
		w.True(strings.HasPrefix(arm.Networks[0].IP.String(), "10.0.1."), "the subnet is found by its first address")
		w.True(arm.Healthy())

		newer := w.Cloud.AddImage(sim.Image{Architecture: hcloud.ArchitectureARM, Labels: talos})
		w.Cloud.ResetRequests()
		w.Grow("arm", 5)
		w.Equal(newer, w.Cloud.Servers()[6].ImageID, "a new snapshot needs no restart")
		w.Equal(1, w.Cloud.Counts().Route(sim.ListImages))
	}, "0:5:CX23:FSN1:x86", "0:9:cax11:hel1:arm")
}

// Servers keep these labels across upgrades, so neither they nor the hash may ever change.
func TestStoredLabelsAreStable(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.UseNetwork(true)
		w.Env["HCLOUD_CLUSTER_NAME"] = "prod"
		w.ConnectKubernetes()
		w.Start()
		w.Grow("web", 1)
		w.Equal(map[string]string{
			"hcloud/node-group":              "web",
			"hcloud-autoscaler/cluster":      "prod",
			"hcloud-autoscaler/launch":       "subnet",
			"hcloud-autoscaler/cluster-uid":  harness.ClusterUID,
			"hcloud-autoscaler/subnet":       "10.0.1.0_24",
			"hcloud-autoscaler/config-hash":  "960702ea4b4f7a2d",
			"hcloud-autoscaler/config-parts": "efc1e866581c5fd3e3b0e3b0e353e3b0e3b0e3b0",
		}, w.Cloud.Servers()[0].Labels)
	}, web)
}

func TestLongPoolNamesGetShortUniqueSuffixes(t *testing.T) {
	name := strings.Repeat("p", 61)
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		for _, digit := range "01234" {
			w.AddServer(sim.ServerSpec{Name: name + "-" + string(digit)})
		}
		w.Start()
		w.NoError(w.Increase(name, 4))
		w.Pass(time.Minute)
		w.Len(w.Cloud.Servers(), 5+4)
		w.Equal(4, w.Group(name).TargetSize())
		w.Empty(w.Cloud.Deletions())
	}, "0:9:cx23:fsn1:"+name)
}

func TestIncreaseRaisesTheTargetAtOnceAndOutlivesItsCaller(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Start()
		gone, cancel := context.WithCancel(w.T.Context())
		cancel()
		w.NoError(w.Group("web").IncreaseSize(gone, 25))
		w.Equal(20, w.Group("web").TargetSize(), "clamped to the maximum")
		alias := w.Group("web").Nodes()[0]
		w.Equal(hetzner.InstanceCreating, alias.State)

		w.Pass(time.Minute)
		w.Len(w.Cloud.Servers(), 20)
		for _, instance := range w.Group("web").Nodes() {
			w.Regexp(`^hcloud://\d+$`, instance.ID)
			w.Equal(hetzner.InstanceRunning, instance.State)
		}
		w.Equal(w.Group("web"), w.Provider.NodeGroupForNode(harness.FakeNode(alias.ID, "unregistered")))
		w.ErrorContains(w.Increase("web", 0), "must be positive")
		w.InDelta(20, w.Metric("hcloud_autoscaler_launches_total", "web", "started"), 0)
		w.InDelta(20, w.Metric("hcloud_api_requests_total", "post", "/servers", "201"), 0)
	}, web)
}

func TestAnyFailedActionDeletesTheServerAndReachesTheAutoscaler(t *testing.T) {
	for _, subnetFlow := range []bool{false, true} {
		for _, command := range []sim.Command{sim.CommandCreate, sim.CommandStart, sim.CommandAttach, sim.CommandFirewall, "unheard_of"} {
			prepare := func(w *harness.World, mode string) {
				w.UseNetwork(subnetFlow)
				w.Cloud.AddFirewall("nodes")
				w.Env["HCLOUD_FIREWALL"], w.Env["HCLOUD_SCALE_UP_MODE"] = "nodes", mode
				w.Cloud.SetFate(sim.First(2, "", sim.Fate{Fail: command, Extra: "unheard_of"}))
				w.Start()
			}
			t.Run(fmt.Sprint(command, "/subnet=", subnetFlow, "/background"), func(t *testing.T) {
				harness.BothWays(t, func(w *harness.World) {
					prepare(w, "background")
					w.NoError(w.Increase("web", 2))
					w.Pass(time.Minute)
					w.Empty(w.Cloud.Servers())
					failed := w.FailedInstances("web")
					w.NotEmpty(failed)
					w.Len(failed, w.Group("web").TargetSize(), "counted until the autoscaler deletes them")
					for _, instance := range failed {
						w.Equal(hetzner.InstanceCreating, instance.State)
						w.Equal("start-failed", instance.Error.Code)
						w.Contains(instance.Error.Message, string(command))
						w.NoError(w.Group("web").DeleteNodes(harness.One(harness.FakeNode(instance.ID, "create-error"))))
					}
					w.Empty(w.Group("web").Nodes())
					w.Len(w.Pool("web").Failures, 2)
				}, web)
			})
			t.Run(fmt.Sprint(command, "/subnet=", subnetFlow, "/blocking"), func(t *testing.T) {
				harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
					prepare(w, "blocking")
					err := w.Increase("web", 3)
					w.Error(err)
					w.Equal(2, strings.Count(err.Error(), string(command)+" failed"), err)
					w.Len(w.Cloud.Servers(), 1)
					w.True(w.Cloud.Servers()[0].Healthy())
					w.Equal(1, w.Group("web").TargetSize())
				}, web)
			})
		}
	}
}

func TestFailedActionIsActedOnWithinFiveSeconds(t *testing.T) {
	for boot := 5 * time.Second; boot < 14*time.Second; boot += 700 * time.Millisecond {
		harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
			w.Cloud.SetFate(func(sim.Order) sim.Fate { return sim.Fate{Fail: sim.CommandStart, BootTime: boot} })
			w.Start()
			w.NoError(w.Increase("web", 20))
			w.Pass(time.Minute)
			w.Len(w.Cloud.Deletions(), 20)
			for _, d := range w.Cloud.Deletions() {
				w.LessOrEqual(d.Time.Sub(d.Server.Created.Add(boot)), 5*time.Second)
			}
		}, web)
	}
}

func TestLaunchThatNeverEndsIsDeletedAfterTheTimeout(t *testing.T) {
	for _, subnetFlow := range []bool{false, true} {
		for _, command := range []sim.Command{sim.CommandCreate, sim.CommandAttach, sim.CommandStart} {
			t.Run(fmt.Sprint(command, "/subnet=", subnetFlow), func(t *testing.T) {
				harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
					w.UseNetwork(subnetFlow)
					w.Cloud.SetFate(sim.First(1, "", sim.Fate{Hang: command}))
					w.Start()
					w.NoError(w.Increase("web", 1))
					w.Pass(5 * time.Minute)
					w.Len(w.Cloud.Servers(), 1)
					w.Pass(20 * time.Second)
					w.Empty(w.Cloud.Servers())
					w.Equal("timeout", w.FailedInstances("web")[0].Error.Code)
				}, web)
			})
		}
	}
}

func TestLostRepliesBuyNothingTwice(t *testing.T) {
	for name, fault := range map[string]sim.Fault{
		"closed connection": {Drop: true, Applied: true},
		"502 of a proxy":    {Refusal: sim.ProxyError, Applied: true},
		"504, applied late": {Refusal: sim.Timeout, AppliedAfter: 2 * time.Second},
		"no reply":          {Hang: sim.Forever, Applied: true},
		"500, not applied":  {Refusal: sim.ServerError},
	} {
		for _, route := range []sim.Route{sim.CreateServer, sim.AttachToNetwork, sim.PowerOn} {
			t.Run(name+"/"+string(route), func(t *testing.T) {
				harness.BothWays(t, func(w *harness.World) {
					w.UseNetwork(route != sim.CreateServer)
					w.Start()
					fault := fault
					fault.Route, fault.Count = route, 3
					w.Cloud.Inject(fault)
					w.NoError(w.Increase("web", 5))
					w.Pass(3 * time.Minute)
					w.Len(w.Cloud.Created(), 5)
					for _, s := range w.Cloud.Created() {
						w.True(s.Healthy() && len(s.Networks) == 1, "%+v", s)
					}
					w.Equal(5, w.Group("web").TargetSize())
					w.Empty(w.Pool("web").Failures)
				}, web)
			})
		}
	}
}

func TestCreateThatLandsAfterItsRepeatHasFailedKeepsItsPlace(t *testing.T) {
	for name, tc := range map[string]struct {
		late    sim.Fault
		servers int
	}{
		"it lands":       {sim.Fault{Refusal: sim.Timeout, AppliedAfter: 58 * time.Second}, 1},
		"it never lands": {sim.Fault{Refusal: sim.Timeout}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
				w.Start()
				w.Cloud.SetFate(sim.First(1, "", sim.Fate{Fail: sim.CommandStart}))
				tc.late.Route, tc.late.Count = sim.CreateServer, 1
				w.Cloud.Inject(tc.late)
				w.NoError(w.Increase("web", 1))
				w.Pass(50 * time.Second)
				w.Len(w.Cloud.Deletions(), 1)
				_ = w.Increase("web", 1)
				w.Len(w.Cloud.Created(), 1, "its place was given away")

				w.Pass(time.Minute)
				w.Len(w.Cloud.Servers(), tc.servers)
				w.Len(w.Pool("web").Servers, tc.servers)
				w.Len(w.Logged("Server started"), tc.servers)
			}, "0:1:cx23:fsn1:web")
		})
	}
}

func TestAdoptedServerIsStillVerified(t *testing.T) {
	for _, command := range []sim.Command{sim.CommandCreate, sim.CommandAttach, sim.CommandStart} {
		t.Run(string(command), func(t *testing.T) {
			harness.BothWays(t, func(w *harness.World) {
				w.UseNetwork(false)
				w.Start()
				w.Cloud.SetFate(sim.First(1, "", sim.Fate{Fail: command}))
				w.Cloud.Inject(sim.Fault{Route: sim.CreateServer, Count: 1, Drop: true, Applied: true})
				w.NoError(w.Increase("web", 1))
				w.Pass(time.Minute)
				w.Len(w.Cloud.Created(), 1)
				w.Empty(w.Cloud.Servers())
				w.Contains(w.FailedInstances("web")[0].Error.Message, string(command))
			}, web)
		})
	}
}

func TestUnreadableActionsDeleteOnlyWhatAReadShowsUnfinished(t *testing.T) {
	for name, faults := range map[string][]sim.Fault{
		"polls fail":            {{Route: sim.PollActions, Refusal: sim.ServerError}},
		"polls leave all out":   {{Route: sim.PollActions, Omit: 25}},
		"no action can be read": {{Match: func(r sim.Request) bool { return strings.HasSuffix(string(r.Route), "actions") }, Refusal: sim.Unavailable}},
	} {
		t.Run(name, func(t *testing.T) {
			harness.BothWays(t, func(w *harness.World) {
				w.UseNetwork(false)
				w.Cloud.SetFate(sim.First(1, "", sim.Fate{Fail: sim.CommandStart}))
				w.Start()
				for _, fault := range faults {
					w.Cloud.Inject(fault)
				}
				w.NoError(w.Increase("web", 3))
				w.Pass(7 * time.Minute)
				w.Len(w.Cloud.Deletions(), 1)
				w.True(w.Cloud.Deletions()[0].Server.Failed)
				w.Len(w.Group("web").Nodes(), 2)
				w.Pass(10 * time.Minute) // The history of the others is waited for, but not for ever.
				w.Len(w.Logged("Server started"), 2)
				w.Len(w.Cloud.Servers(), 2)
			}, web)
		})
	}
}

func TestFailureIsFoundOnceTheHistoryCanBeRead(t *testing.T) {
	for name, fault := range map[string]sim.Fault{
		"the reply is lost": {Route: sim.CreateServer, Drop: true, Applied: true, Count: 1},
		"polls fail":        {Route: sim.PollActions, Refusal: sim.ServerError},
	} {
		t.Run(name, func(t *testing.T) {
			harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
				w.Cloud.AddFirewall("nodes")
				w.Env["HCLOUD_FIREWALL"] = "nodes"
				w.Cloud.SetFate(sim.First(1, "", sim.Fate{Fail: sim.CommandFirewall}))
				w.Start()
				w.Cloud.Inject(fault)
				w.Cloud.Inject(sim.Fault{Route: sim.ServerHistory, Refusal: sim.Unavailable, For: 7 * time.Minute})
				w.NoError(w.Increase("web", 2))
				w.Pass(9*time.Minute, harness.ControlPlane)
				w.Len(w.Cloud.Deletions(), 1)
				w.True(w.Cloud.Deletions()[0].Server.Failed)
			}, web)
		})
	}
}

func TestJoinedServerIsKeptThoughAnActionFails(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Cloud.SetFate(sim.First(1, "", sim.Fate{Extra: "unheard_of", Fail: "unheard_of"}))
		w.Start()
		w.Cloud.Inject(sim.Fault{Route: sim.PollActions, Refusal: sim.ServerError, For: time.Minute})
		w.NoError(w.Increase("web", 1))
		w.Pass(30 * time.Second)
		w.Pass(10*time.Minute, harness.NodeOf(w.Cloud.Servers()[0]))
		w.Empty(w.Cloud.Deletions())
		w.Empty(w.FailedInstances("web"))
		w.Contains(w.Pool("web").Failures[0].Message, "unheard_of", "kept, but not in silence")
	}, web)
}

func TestCreatesThatKeepFailingAreReported(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Start()
		w.Cloud.Inject(sim.Fault{Route: sim.CreateServer, Refusal: sim.ServerError})
		w.NoError(w.Increase("web", 3))
		for len(w.FailedInstances("web")) == 0 {
			w.Pass(time.Second)
		}
		w.Len(w.FailedInstances("web"), 3)
		w.Equal("api-error", w.FailedInstances("web")[0].Error.Code)
		w.Equal(status.APIError, w.Pool("web").Groups[0].Gate.Reason)
	}, web)
}

func TestRemadeResourceIsLookedUpAgain(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		old := w.Cloud.AddFirewall("nodes")
		w.Env["HCLOUD_FIREWALL"] = "nodes"
		w.Start()
		w.Cloud.RemoveResource(old)
		remade := w.Cloud.AddFirewall("nodes")
		w.Grow("web", 2)
		w.Equal([]int64{remade}, w.Cloud.Servers()[1].Firewalls)
	}, web)
}

func TestErrorsNeverQuoteSecrets(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Start()
		w.Cloud.Inject(sim.Fault{Route: sim.CreateServer, Refusal: &sim.Refusal{
			Status: http.StatusUnprocessableEntity, Code: "invalid_input", Message: "bad: " + harness.JoinToken + " for " + sim.Token[:32],
		}})
		err := w.Increase("web", 1)
		w.ErrorContains(err, "bad:")
		w.NotContains(err.Error(), harness.JoinToken)
		w.NotContains(err.Error(), sim.Token[:16])
		w.NotEmpty(w.Pool("web").Failures)
	}, web)
}

func TestDecreaseCancelsOnlyWhatWasNotSent(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Start()
		w.Cloud.Inject(sim.Fault{Route: sim.CreateServer, Hang: 10 * time.Second})
		w.NoError(w.Increase("web", 5))
		w.NoError(w.Group("web").DecreaseTargetSize(-2))
		w.Equal(3, w.Group("web").TargetSize())
		w.NoError(w.Group("web").DecreaseTargetSize(-5))
		w.Equal(1, w.Group("web").TargetSize())
		w.Pass(time.Minute)
		w.NoError(w.Group("web").DecreaseTargetSize(-5))
		w.ErrorContains(w.Group("web").DecreaseTargetSize(1), "must be negative")
		w.Len(w.Cloud.Created(), 1)
		w.Len(w.Cloud.Servers(), 1)
	}, web)
}

func TestRemadeNetworkIsLookedUpAgain(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		old := w.UseNetwork(true)
		w.Start()
		w.Cloud.RemoveResource(old)
		remade := w.UseNetwork(true)
		w.Pass(time.Minute)
		w.Grow("web", 1)
		w.Equal(remade, w.Cloud.Servers()[0].Networks[0].Network)
	}, web)
}

func TestTimeLostToABadTokenDoesNotCountAgainstALaunch(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.UseNetwork(true)
		w.Cloud.SetFate(sim.First(1, "", sim.Fate{BootTime: 3 * time.Minute}))
		w.Start()
		w.NoError(w.Increase("web", 1))
		w.Cloud.SetReadOnly(true)
		w.Pass(20 * time.Minute)
		w.Cloud.SetReadOnly(false)
		w.Pass(4 * time.Minute)
		w.True(w.Cloud.Created()[0].Healthy())
		w.Empty(w.Cloud.Deletions())
	}, web)
}

func TestStepThatIsNeverAcceptedTimesOut(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.UseNetwork(true)
		w.Cloud.Inject(sim.Fault{Route: sim.PowerOn, Refusal: sim.Locked})
		w.Start()
		w.NoError(w.Increase("web", 1))
		w.Pass(6 * time.Minute)
		w.Empty(w.Cloud.Servers())
		w.Contains(w.FailedInstances("web")[0].Error.Message, "power on")
	}, web)
}
