package test

import (
	"fmt"
	"testing"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

var namedResources = []struct {
	variable, allowedAs string
	add                 func(c *sim.Cloud, name string) int64
}{
	{"HCLOUD_FIREWALL", "firewall", (*sim.Cloud).AddFirewall},
	{"HCLOUD_SSH_KEY", "ssh-key", (*sim.Cloud).AddSSHKey},
	{"HCLOUD_NETWORK", "network", func(c *sim.Cloud, name string) int64 {
		id, _ := c.AddNetwork(sim.Network{Name: name})
		return id
	}},
}

func TestMissingResourceStopsPurchasesUntilItIsThere(t *testing.T) {
	for _, r := range namedResources {
		t.Run(r.variable, func(t *testing.T) {
			harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
				r.add(w.Cloud, "shop-nodes")
				w.Env[r.variable] = "shop-ndoes"
				w.Start()
				w.Empty(w.Open())
				err := w.Increase("web", 1)
				for _, part := range []string{r.variable, `"shop-ndoes"`, `did you mean "shop-nodes"`, "HCLOUD_ALLOW_MISSING=" + r.allowedAs} {
					w.ErrorContains(err, part)
				}
				w.Pass(7 * time.Minute)
				w.Empty(w.Cloud.Created())

				r.add(w.Cloud, "shop-ndoes")
				w.Pass(time.Minute)
				w.Grow("web", 1)
			}, web)
		})
	}
}

func TestAllowMissingCoversOnlyWhatWasNeverFound(t *testing.T) {
	for _, r := range namedResources {
		t.Run(r.variable, func(t *testing.T) {
			harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
				w.Env[r.variable], w.Env["HCLOUD_ALLOW_MISSING"] = "shop", r.allowedAs
				w.Start()
				nodes := w.Grow("web", 1)
				id := r.add(w.Cloud, "shop")
				nodes = append(nodes, w.Grow("web", 1)...)
				s := w.Cloud.Servers()[1]
				w.Equal(1, len(s.Firewalls)+len(s.SSHKeys)+len(s.Networks))

				w.Cloud.RemoveResource(id)
				w.ErrorContains(w.Increase("web", 1), r.variable)
				w.Len(w.Cloud.Created(), 2)
				r.add(w.Cloud, "shop")
				w.Pass(time.Minute, nodes...)
				w.Grow("web", 1)
			}, web)
		})
	}
}

func TestStatusNamesAServerThatLacksItsPoolsFirewall(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		open := w.AddServer(sim.ServerSpec{Labels: harness.InPool("web")})
		private := w.AddServer(sim.ServerSpec{Labels: harness.InPool("web"), NoPublicNet: true})
		w.Cloud.AddFirewall("nodes")
		w.Env["HCLOUD_FIREWALL"] = "nodes"
		w.Start()
		w.Pass(time.Minute, append(w.Grow("web", 1), harness.NodeOf(open), harness.NodeOf(private))...)
		for _, s := range w.Pool("web").Servers {
			if s.Name == open.Name {
				w.Contains(s.Problem, `lacks the firewall "nodes"`)
			} else {
				w.Empty(s.Problem)
			}
		}
	}, web)
}

func TestPassingFaultOfAStepCostsNoServer(t *testing.T) {
	for _, route := range []sim.Route{sim.CreateServer, sim.AttachToNetwork, sim.PowerOn} {
		for _, code := range []string{"service_error", "unknown_error", "no_subnet_available"} {
			if code == "no_subnet_available" && route != sim.AttachToNetwork {
				continue
			}
			t.Run(fmt.Sprint(route, "/", code), func(t *testing.T) {
				harness.BothWays(t, func(w *harness.World) {
					w.UseNetwork(true)
					w.Start()
					w.Cloud.Inject(sim.Fault{Route: route, Count: 3, Refusal: &sim.Refusal{Status: 422, Code: code, Message: "try again"}})
					w.NoError(w.Increase("web", 10))
					w.Pass(2 * time.Minute)
					w.Equal(10, w.Group("web").TargetSize())
					w.Len(w.Cloud.Created(), 10)
					w.Empty(w.Cloud.Deletions())
				}, web)
			})
		}
	}
}

func TestActionThatFailsForNoKnownReasonIsTriedAgain(t *testing.T) {
	for _, subnetFlow := range []bool{false, true} {
		for _, command := range []sim.Command{sim.CommandAttach, sim.CommandStart} {
			t.Run(fmt.Sprint(command, "/subnet=", subnetFlow), func(t *testing.T) {
				harness.BothWays(t, func(w *harness.World) {
					w.UseNetwork(subnetFlow)
					fates := []sim.Fate{{Fail: command, FailCode: "unknown_error", FailOnce: true}, {Fail: command, FailCode: "service_error"}}
					w.Cloud.SetFate(func(sim.Order) (fate sim.Fate) { fate, fates = fates[0], fates[1:]; return fate })
					w.Start()
					w.NoError(w.Increase("web", 2))
					w.Pass(4 * time.Minute)
					w.Len(w.Cloud.Servers(), 1, "one that keeps failing still goes")
					s := w.Cloud.Servers()[0]
					w.Equal(w.Cloud.Created()[0].ID, s.ID)
					w.Len(s.Networks, 1)
					w.False(s.RunningSince.IsZero())
				}, web)
			})
		}
	}
}

func TestLockBySupportIsFinal(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Start()
		nodes := w.Grow("web", 1)
		w.Cloud.Inject(sim.Fault{Route: sim.DeleteServer, Refusal: &sim.Refusal{Status: 423, Code: "resource_locked", Message: "contact support"}})
		w.ErrorContains(w.Group("web").DeleteNodes(nodes), "contact support")
		w.Equal(1, w.Group("web").TargetSize())
	}, web)
}

func TestNothingIsBoughtThatHasNoPlaceInTheNetwork(t *testing.T) {
	for name, c := range map[string]struct {
		subnets        []string
		ipRange        string
		strangers, fit int
	}{
		"small subnet":  {[]string{"10.0.1.0/29"}, "10.0.1.0/29", 2, 4},
		"only subnet":   {[]string{"10.0.1.0/29"}, "", 2, 4},
		"other subnet":  {[]string{"10.0.1.0/29", "10.0.2.0/24"}, "10.0.1.0/29", 20, 6},
		"whole network": {nil, "", 97, 3},
	} {
		t.Run(name, func(t *testing.T) {
			harness.Simulate(t, sim.Quirks{FullNetworkFailsAction: true}, func(w *harness.World) {
				network, err := w.Cloud.AddNetwork(sim.Network{Name: "private", Subnets: c.subnets})
				w.NoError(err)
				for range c.strangers {
					w.AddServer(sim.ServerSpec{Network: network})
				}
				w.Env["HCLOUD_NETWORK"] = "private"
				w.Configure(harness.BaseConfig + "defaultSubnetIPRange: " + c.ipRange)
				w.Start()
				w.NoError(w.Increase("web", 2))
				w.NoError(w.Increase("web", 8))
				w.Pass(2 * time.Minute)
				w.Len(w.Cloud.Created(), c.strangers+c.fit)
				w.Empty(w.Cloud.Deletions())
				w.Equal(status.Full, w.Gate("web").Reason)
			}, web)
		})
	}
}

func TestSlowBootYieldsItsNodes(t *testing.T) {
	for _, boot := range []time.Duration{320 * time.Second, 17 * time.Minute} {
		for _, subnetFlow := range []bool{false, true} {
			t.Run(fmt.Sprint(boot, "/subnet=", subnetFlow), func(t *testing.T) {
				harness.BothWays(t, func(w *harness.World) {
					w.UseNetwork(subnetFlow)
					w.Cloud.SetFate(func(sim.Order) sim.Fate { return sim.Fate{BootTime: boot} })
					w.Start()
					a := harness.NewAutoscaler(w)
					a.Pods = 6
					a.Run(boot + 2*time.Minute)
					w.Equal(6, a.NodesIn("web"))
					w.Len(w.Cloud.Created(), 6)
					w.Empty(w.Cloud.Deletions())
				}, web)
			})
		}
	}
}

func TestTimedOutServerThatStartsBeforeItsDeleteIsKept(t *testing.T) {
	harness.Simulate(t, sim.Quirks{Locks: true, NoProgress: true}, func(w *harness.World) {
		w.Cloud.SetFate(func(sim.Order) sim.Fate { return sim.Fate{BootTime: 70 * time.Second} })
		w.Env["HCLOUD_SERVER_CREATION_TIMEOUT"] = "1m"
		w.Start()
		w.NoError(w.Increase("web", 3))
		w.Pass(5 * time.Minute)
		w.Positive(w.Cloud.Counts().Route(sim.DeleteServer))
		w.Empty(w.Cloud.Deletions())
		w.Equal(3, w.Group("web").TargetSize())
		w.Empty(w.FailedInstances("web"))
	}, web)
}

func TestAnnouncedEndsAreWarningsWithTheirDate(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Cloud.AddImage(sim.Image{Name: "debian-11", UnavailableAfter: time.Date(2000, 3, 1, 0, 0, 0, 0, time.UTC)})
		w.Cloud.AnnounceEnd("cx23", time.Date(2000, 6, 30, 0, 0, 0, 0, time.UTC))
		w.Configure(harness.BaseConfig + "  imagesForArch: {amd64: debian-11}")
		w.Start()
		w.Grow("web", 1)
		w.Regexp(`warning.*cx23.*2000-06-30.*warning.*debian-11.*2000-03-01`, fmt.Sprint(w.Status().Findings))
	}, web)
}
