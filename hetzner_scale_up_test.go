package hetzner_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/sim"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/status"
)

const web = "0:20:cx23:fsn1:web"

func TestEverySettingReachesTheCreate(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		network := w.useNetwork(false)
		shared, own := w.cloud.AddFirewall("shared"), w.cloud.AddFirewall("own")
		key, spread := w.cloud.AddSSHKey("ops"), w.cloud.AddPlacementGroup("spread")
		talos := map[string]string{"os": "talos"}
		w.cloud.AddImage(sim.Image{Architecture: hcloud.ArchitectureARM, Labels: talos, Age: time.Hour})
		newest := w.cloud.AddImage(sim.Image{Architecture: hcloud.ArchitectureARM, Labels: talos, Age: time.Minute})
		byID := w.cloud.AddImage(sim.Image{Labels: talos})
		w.env["HCLOUD_FIREWALL"], w.env["HCLOUD_SSH_KEY"], w.env["HCLOUD_PUBLIC_IPV6"] = "shared", fmt.Sprint(key), "false"
		w.env["HCLOUD_CLUSTER_NAME"] = "prod"
		w.configure(fmt.Sprintf(`
imagesForArch: {amd64: %d, arm64: os=talos}
nodeConfigs:
  x86: {cloudInit: "for x86", firewalls: [own, shared], placementGroup: spread, serverLabels: {team: shop}}
  arm: {cloudInit: "for arm", subnetIPRange: 10.0.1.0/25}
`, byID))
		w.start()
		w.grow("x86", 1)
		w.grow("arm", 1)

		x86, arm := w.cloud.Servers()[0], w.cloud.Servers()[1]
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

		newer := w.cloud.AddImage(sim.Image{Architecture: hcloud.ArchitectureARM, Labels: talos})
		w.cloud.ResetRequests()
		w.grow("arm", 5)
		w.Equal(newer, w.cloud.Servers()[6].ImageID, "a new snapshot needs no restart")
		w.Equal(1, w.cloud.Counts().Route(sim.ListImages))
	}, "0:5:CX23:FSN1:x86", "0:9:cax11:hel1:arm")
}

// Servers keep these labels across upgrades, so neither they nor the hash may ever change.
func TestStoredLabelsAreStable(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.useNetwork(true)
		w.env["HCLOUD_CLUSTER_NAME"] = "prod"
		w.start()
		w.grow("web", 1)
		w.Equal(map[string]string{
			"hcloud/node-group":             "web",
			"hcloud-autoscaler/cluster":     "prod",
			"hcloud-autoscaler/launch":      "subnet",
			"hcloud-autoscaler/config-hash": "960702ea4b4f7a2d",
		}, w.cloud.Servers()[0].Labels)
	}, web)
}

func TestLongPoolNamesGetShortUniqueSuffixes(t *testing.T) {
	name := strings.Repeat("p", 61)
	simulate(t, sim.Quirks{}, func(w *world) {
		for _, digit := range "01234" {
			w.addServer(sim.ServerSpec{Name: name + "-" + string(digit)})
		}
		w.start()
		w.NoError(w.increase(name, 4))
		w.pass(time.Minute)
		w.Len(w.cloud.Servers(), 5+4)
		w.Equal(4, w.group(name).TargetSize())
		w.Empty(w.cloud.Deletions())
	}, "0:9:cx23:fsn1:"+name)
}

func TestIncreaseRaisesTheTargetAtOnceAndOutlivesItsCaller(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.start()
		gone, cancel := context.WithCancel(w.t.Context())
		cancel()
		w.NoError(w.group("web").IncreaseSize(gone, 25))
		w.Equal(20, w.group("web").TargetSize(), "clamped to the maximum")
		alias := w.group("web").Nodes()[0]
		w.Equal(hetzner.InstanceCreating, alias.State)

		w.pass(time.Minute)
		w.Len(w.cloud.Servers(), 20)
		for _, instance := range w.group("web").Nodes() {
			w.Regexp(`^hcloud://\d+$`, instance.ID)
			w.Equal(hetzner.InstanceRunning, instance.State)
		}
		w.Equal(w.group("web"), w.provider.NodeGroupForNode(fakeNode(alias.ID, "unregistered")))
		w.ErrorContains(w.increase("web", 0), "must be positive")
		w.InDelta(20, w.metric("hcloud_autoscaler_launches_total", "web", "started"), 0)
		w.InDelta(20, w.metric("hcloud_api_requests_total", "post", "/servers", "201"), 0)
	}, web)
}

func TestAnyFailedActionDeletesTheServerAndReachesTheAutoscaler(t *testing.T) {
	for _, subnetFlow := range []bool{false, true} {
		for _, command := range []sim.Command{sim.CommandCreate, sim.CommandStart, sim.CommandAttach, sim.CommandFirewall, "unheard_of"} {
			prepare := func(w *world, mode string) {
				w.useNetwork(subnetFlow)
				w.cloud.AddFirewall("nodes")
				w.env["HCLOUD_FIREWALL"], w.env["HCLOUD_SCALE_UP_MODE"] = "nodes", mode
				w.cloud.SetFate(sim.First(2, "", sim.Fate{Fail: command, Extra: "unheard_of"}))
				w.start()
			}
			t.Run(fmt.Sprint(command, "/subnet=", subnetFlow, "/background"), func(t *testing.T) {
				bothWays(t, func(w *world) {
					prepare(w, "background")
					w.NoError(w.increase("web", 2))
					w.pass(time.Minute)
					w.Empty(w.cloud.Servers())
					failed := w.failedInstances("web")
					w.NotEmpty(failed)
					w.Len(failed, w.group("web").TargetSize(), "counted until the autoscaler deletes them")
					for _, instance := range failed {
						w.Equal(hetzner.InstanceCreating, instance.State)
						w.Equal("start-failed", instance.Error.Code)
						w.Contains(instance.Error.Message, string(command))
						w.NoError(w.group("web").DeleteNodes(one(fakeNode(instance.ID, "create-error"))))
					}
					w.Empty(w.group("web").Nodes())
					w.Len(w.pool("web").Failures, 2)
				}, web)
			})
			t.Run(fmt.Sprint(command, "/subnet=", subnetFlow, "/blocking"), func(t *testing.T) {
				simulate(t, sim.Quirks{}, func(w *world) {
					prepare(w, "blocking")
					err := w.increase("web", 3)
					w.Error(err)
					w.Equal(2, strings.Count(err.Error(), string(command)+" failed"), err)
					w.Len(w.cloud.Servers(), 1)
					w.True(w.cloud.Servers()[0].Healthy())
					w.Equal(1, w.group("web").TargetSize())
				}, web)
			})
		}
	}
}

func TestFailedActionIsActedOnWithinFiveSeconds(t *testing.T) {
	for boot := 5 * time.Second; boot < 14*time.Second; boot += 700 * time.Millisecond {
		simulate(t, sim.Quirks{}, func(w *world) {
			w.cloud.SetFate(func(sim.Order) sim.Fate { return sim.Fate{Fail: sim.CommandStart, BootTime: boot} })
			w.start()
			w.NoError(w.increase("web", 20))
			w.pass(time.Minute)
			w.Len(w.cloud.Deletions(), 20)
			for _, d := range w.cloud.Deletions() {
				w.LessOrEqual(d.Time.Sub(d.Server.Created.Add(boot)), 5*time.Second)
			}
		}, web)
	}
}

func TestLaunchThatNeverEndsIsDeletedAfterTheTimeout(t *testing.T) {
	for _, subnetFlow := range []bool{false, true} {
		for _, command := range []sim.Command{sim.CommandCreate, sim.CommandAttach, sim.CommandStart} {
			t.Run(fmt.Sprint(command, "/subnet=", subnetFlow), func(t *testing.T) {
				simulate(t, sim.Quirks{}, func(w *world) {
					w.useNetwork(subnetFlow)
					w.cloud.SetFate(sim.First(1, "", sim.Fate{Hang: command}))
					w.start()
					w.NoError(w.increase("web", 1))
					w.pass(5 * time.Minute)
					w.Len(w.cloud.Servers(), 1)
					w.pass(20 * time.Second)
					w.Empty(w.cloud.Servers())
					w.Equal("timeout", w.failedInstances("web")[0].Error.Code)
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
				bothWays(t, func(w *world) {
					w.useNetwork(route != sim.CreateServer)
					w.start()
					fault := fault
					fault.Route, fault.Count = route, 3
					w.cloud.Inject(fault)
					w.NoError(w.increase("web", 5))
					w.pass(3 * time.Minute)
					w.Len(w.cloud.Created(), 5)
					for _, s := range w.cloud.Created() {
						w.True(s.Healthy() && len(s.Networks) == 1, "%+v", s)
					}
					w.Equal(5, w.group("web").TargetSize())
					w.Empty(w.pool("web").Failures)
				}, web)
			})
		}
	}
}

func TestAdoptedServerIsStillVerified(t *testing.T) {
	for _, command := range []sim.Command{sim.CommandCreate, sim.CommandAttach, sim.CommandStart} {
		t.Run(string(command), func(t *testing.T) {
			bothWays(t, func(w *world) {
				w.useNetwork(false)
				w.start()
				w.cloud.SetFate(sim.First(1, "", sim.Fate{Fail: command}))
				w.cloud.Inject(sim.Fault{Route: sim.CreateServer, Count: 1, Drop: true, Applied: true})
				w.NoError(w.increase("web", 1))
				w.pass(time.Minute)
				w.Len(w.cloud.Created(), 1)
				w.Empty(w.cloud.Servers())
				w.Contains(w.failedInstances("web")[0].Error.Message, string(command))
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
			bothWays(t, func(w *world) {
				w.useNetwork(false)
				w.cloud.SetFate(sim.First(1, "", sim.Fate{Fail: sim.CommandStart}))
				w.start()
				for _, fault := range faults {
					w.cloud.Inject(fault)
				}
				w.NoError(w.increase("web", 3))
				w.pass(7 * time.Minute)
				w.Len(w.cloud.Deletions(), 1)
				w.True(w.cloud.Deletions()[0].Server.Failed)
				w.Len(w.group("web").Nodes(), 2)
				w.Equal(hetzner.InstanceRunning, w.group("web").Nodes()[0].State)
			}, web)
		})
	}
}

func TestJoinedServerIsKeptThoughAnActionFails(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.cloud.SetFate(sim.First(1, "", sim.Fate{Extra: "unheard_of", Fail: "unheard_of"}))
		w.start()
		w.cloud.Inject(sim.Fault{Route: sim.PollActions, Refusal: sim.ServerError, For: time.Minute})
		w.NoError(w.increase("web", 1))
		w.pass(30 * time.Second)
		w.pass(10*time.Minute, nodeOf(w.cloud.Servers()[0]))
		w.Empty(w.cloud.Deletions())
		w.Empty(w.failedInstances("web"))
		w.Contains(w.pool("web").Failures[0].Message, "unheard_of", "kept, but not in silence")
	}, web)
}

func TestCreatesThatKeepFailingAreReported(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.start()
		w.cloud.Inject(sim.Fault{Route: sim.CreateServer, Refusal: sim.ServerError})
		w.NoError(w.increase("web", 3))
		w.pass(30 * time.Second)
		w.Len(w.failedInstances("web"), 3)
		w.Equal("api-error", w.failedInstances("web")[0].Error.Code)
		w.Equal(status.APIError, w.pool("web").Groups[0].Gate.Reason)
	}, web)
}

func TestRemadeResourceIsLookedUpAgain(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		old := w.cloud.AddFirewall("nodes")
		w.env["HCLOUD_FIREWALL"] = "nodes"
		w.start()
		w.cloud.RemoveResource(old)
		remade := w.cloud.AddFirewall("nodes")
		w.grow("web", 2)
		w.Equal([]int64{remade}, w.cloud.Servers()[1].Firewalls)
	}, web)
}

func TestErrorsNeverQuoteSecrets(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.start()
		w.cloud.Inject(sim.Fault{Route: sim.CreateServer, Refusal: &sim.Refusal{
			Status: http.StatusUnprocessableEntity, Code: "invalid_input", Message: "bad: " + joinToken + " for " + sim.Token[:32],
		}})
		err := w.increase("web", 1)
		w.ErrorContains(err, "bad:")
		w.NotContains(err.Error(), joinToken)
		w.NotContains(err.Error(), sim.Token[:16])
		w.NotEmpty(w.pool("web").Failures)
	}, web)
}

func TestDecreaseCancelsOnlyWhatWasNotSent(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.start()
		w.cloud.Inject(sim.Fault{Route: sim.CreateServer, Hang: 10 * time.Second})
		w.NoError(w.increase("web", 5))
		w.NoError(w.group("web").DecreaseTargetSize(-2))
		w.Equal(3, w.group("web").TargetSize())
		w.NoError(w.group("web").DecreaseTargetSize(-5))
		w.Equal(1, w.group("web").TargetSize())
		w.pass(time.Minute)
		w.NoError(w.group("web").DecreaseTargetSize(-5))
		w.ErrorContains(w.group("web").DecreaseTargetSize(1), "must be negative")
		w.Len(w.cloud.Created(), 1)
		w.Len(w.cloud.Servers(), 1)
	}, web)
}

func TestRemadeNetworkCostsTheSubnetFlowOneBatch(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		old := w.useNetwork(true)
		w.start()
		w.cloud.RemoveResource(old)
		remade := w.useNetwork(true)
		w.NoError(w.increase("web", 1))
		w.pass(time.Minute)
		w.grow("web", 1)
		w.Equal(remade, w.cloud.Servers()[0].Networks[0].Network)
	}, web)
}

func TestTimeLostToABadTokenDoesNotCountAgainstALaunch(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.useNetwork(true)
		w.cloud.SetFate(sim.First(1, "", sim.Fate{BootTime: 3 * time.Minute}))
		w.start()
		w.NoError(w.increase("web", 1))
		w.cloud.SetReadOnly(true)
		w.pass(20 * time.Minute)
		w.cloud.SetReadOnly(false)
		w.pass(4 * time.Minute)
		w.True(w.cloud.Created()[0].Healthy())
		w.Empty(w.cloud.Deletions())
	}, web)
}

func TestStepThatIsNeverAcceptedTimesOut(t *testing.T) {
	simulate(t, sim.Quirks{}, func(w *world) {
		w.useNetwork(true)
		w.cloud.Inject(sim.Fault{Route: sim.PowerOn, Refusal: sim.Locked})
		w.start()
		w.NoError(w.increase("web", 1))
		w.pass(6 * time.Minute)
		w.Empty(w.cloud.Servers())
		w.Contains(w.failedInstances("web")[0].Error.Message, "power on")
	}, web)
}
