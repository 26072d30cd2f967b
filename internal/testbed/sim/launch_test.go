package sim_test

import (
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

func TestCreatePassesThroughEveryStatus(t *testing.T) {
	inProject(t, sim.Options{}, func(t *testing.T, p project) {
		network, firewall, key, group := p.network(sim.Network{Name: "net"}), p.AddFirewall("wall"), p.AddSSHKey("key"), p.AddPlacementGroup("group")
		result := p.create("web-1", on(network), ofType("cax11"), func(o *hcloud.ServerCreateOpts) {
			o.Firewalls = []*hcloud.ServerCreateFirewall{{Firewall: hcloud.Firewall{ID: firewall}}}
			o.SSHKeys, o.PlacementGroup = []*hcloud.SSHKey{{ID: key}}, &hcloud.PlacementGroup{ID: group}
			o.UserData, o.Labels = "#!/bin/sh", map[string]string{"a/b": "c"}
			o.PublicNet = &hcloud.ServerCreatePublicNet{EnableIPv6: true}
		})
		assert.Empty(t, result.RootPassword)
		assert.Equal(t, sim.RootPassword, p.create("keyless").RootPassword)
		assert.Equal(t, hcloud.ArchitectureARM, result.Server.Image.Architecture)
		assert.True(t, result.Server.PublicNet.IPv4.IsUnspecified())
		assert.Equal(t, hcloud.FirewallStatusPending, result.Server.PublicNet.Firewalls[0].Status)

		for _, want := range []hcloud.ServerStatus{"initializing", "off", "starting", "running"} {
			assert.Equal(t, want, p.get(result.Server.ID).Status)
			time.Sleep(5 * time.Second)
		}
		assert.Equal(t, map[string]string{
			"create_server": "success", "attach_to_network": "success", "apply_firewall": "success", "start_server": "success",
		}, p.outcomes(result))

		s, _ := p.Server(result.Server.ID)
		assert.True(t, s.Healthy())
		assert.Equal(t, 15*time.Second, s.RunningSince.Sub(s.Created))
		assert.Equal(t, "10.0.0.2", s.Networks[0].IP.String())
		assert.Equal(t, "#!/bin/sh", s.UserData)
		assert.Equal(t, map[string]string{"a/b": "c"}, s.Labels)
		assert.Equal(t, []int64{firewall, key, group}, []int64{s.Firewalls[0], s.SSHKeys[0], s.PlacementGroup})
	})
}

func TestFates(t *testing.T) {
	tests := []struct {
		name   string
		quirks sim.Quirks
		fate   sim.Fate
		// want holds the outcomes of create, attach and start, and the server's status.
		want string
	}{
		{name: "start fails", fate: sim.Fate{Fail: sim.CommandStart, FailCode: "unknown_error"}, want: "success success unknown_error off"},
		{name: "create fails", fate: sim.Fate{Fail: sim.CommandCreate}, want: "action_failed canceled canceled off"},
		{name: "attach fails", fate: sim.Fate{Fail: sim.CommandAttach}, want: "success action_failed success running"},
		{name: "attach fails the start", quirks: sim.Quirks{StartWaitsForAll: true}, fate: sim.Fate{Fail: sim.CommandAttach}, want: "success action_failed canceled off"},
		{name: "unknown action fails", fate: sim.Fate{Extra: "polish", Fail: "polish"}, want: "success success success running"},
		{name: "create hangs", fate: sim.Fate{Hang: sim.CommandCreate}, want: "running running running initializing"},
		{name: "start hangs", fate: sim.Fate{Hang: sim.CommandStart}, want: "success success running starting"},
		{name: "attach holds the start", quirks: sim.Quirks{StartWaitsForAll: true}, fate: sim.Fate{Hang: sim.CommandAttach}, want: "success running running off"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			inProject(t, quirky(tt.quirks), func(t *testing.T, p project) {
				p.SetFate(sim.First(1, "bad", tt.fate))
				network := p.network(sim.Network{})
				p.create("good")
				result := p.create("bad", on(network))
				p.create("bad-but-second")
				time.Sleep(time.Hour)

				o := p.outcomes(result)
				assert.Equal(t, tt.want, fmt.Sprint(o["create_server"], " ", o["attach_to_network"], " ", o["start_server"], " ", p.get(result.Server.ID).Status))
				if tt.fate.Extra != "" {
					assert.Equal(t, "action_failed", o["polish"])
				}
				servers := p.Servers()
				assert.Equal(t, tt.fate.Fail != "", servers[1].Failed)
				assert.Equal(t, tt.fate.Hang != "", servers[1].Stuck)
				assert.True(t, servers[0].Healthy() && servers[2].Healthy())

				p.Unstick(result.Server.ID)
				s := p.Servers()[1]
				assert.True(t, s.Failed && !s.Stuck && !s.Busy)
			})
		})
	}
}

func TestFailedCreateVanishes(t *testing.T) {
	inProject(t, quirky(sim.Quirks{FailedCreateVanishes: true}), func(t *testing.T, p project) {
		p.SetFate(sim.First(1, "", sim.Fate{Fail: sim.CommandCreate}))
		result := p.create("a")
		time.Sleep(time.Minute)
		assert.Nil(t, p.get(result.Server.ID))
		assert.Equal(t, sim.ByHetzner, p.Deletions()[0].By)
	})
}

func TestServerWithoutAnInterfaceCannotStart(t *testing.T) {
	inProject(t, sim.Options{}, func(t *testing.T, p project) {
		result := p.create("a", private)
		time.Sleep(time.Minute)
		assert.Equal(t, "action_failed", p.outcomes(result)["start_server"])
	})
}

func (p project) attach(s *hcloud.Server, network *hcloud.Network, ipRange string) (*hcloud.Action, error) {
	opts := hcloud.ServerAttachToNetworkOpts{Network: network}
	_, opts.IPRange, _ = net.ParseCIDR(ipRange)
	a, _, err := p.api.Server.AttachToNetwork(p.ctx, s, opts)
	return a, err
}

func TestSubnetFlowAndItsHistory(t *testing.T) {
	inProject(t, quirky(sim.Quirks{LatePrivateNet: true, Locks: true, HistoryTTL: time.Hour}), func(t *testing.T, p project) {
		network := p.network(sim.Network{Subnets: []string{"10.0.1.0/24", "10.0.2.0/24"}})
		result := p.create("a", stopped, private)
		s := result.Server
		assert.Empty(t, result.NextActions)
		_, err := p.attach(s, network, "10.0.1.0/24")
		requireRefusal(t, err, 423, "locked")
		require.NoError(t, p.api.Action.WaitFor(p.ctx, result.Action))

		_, err = p.attach(s, network, "10.0.3.0/24")
		requireRefusal(t, err, 422, "service_error")
		attach, err := p.attach(s, network, "10.0.1.0/24")
		require.NoError(t, err)
		assert.Empty(t, p.get(s.ID).PrivateNet)
		require.NoError(t, p.api.Action.WaitFor(p.ctx, attach))
		assert.Equal(t, "10.0.1.1", p.get(s.ID).PrivateNet[0].IP.String())
		_, err = p.attach(s, network, "10.0.1.0/24")
		requireRefusal(t, err, 422, "server_already_attached")
		_, _, err = p.api.Server.Poweron(p.ctx, s)
		require.NoError(t, err)

		commands := func(actions []*hcloud.Action, err error) (commands []string) {
			require.NoError(t, err)
			for _, a := range actions {
				commands = append(commands, a.Command)
			}
			return commands
		}
		newestFirst := hcloud.ActionListOpts{Sort: []string{"id:desc"}}
		assert.Equal(t, []string{"start_server", "create_server"}, commands(p.api.Server.Action.AllFor(p.ctx, s, newestFirst)))
		assert.Equal(t, []string{"start_server"}, commands(p.api.Server.Action.All(p.ctx, hcloud.ActionListOpts{Status: []hcloud.ActionStatus{"running"}})))
		assert.Equal(t, []string{"attach_to_network"}, commands(p.api.Network.Action.AllFor(p.ctx, network, newestFirst)))
		assert.Empty(t, commands(p.api.Server.Action.AllFor(p.ctx, &hcloud.Server{ID: 1}, newestFirst)))

		time.Sleep(2 * time.Hour)
		assert.Equal(t, hcloud.ServerStatusRunning, p.get(s.ID).Status)
		assert.Empty(t, commands(p.api.Server.Action.AllFor(p.ctx, s, newestFirst)))
		_, _, err = p.api.Action.GetByID(p.ctx, attach.ID)
		require.ErrorIs(t, err, hcloud.ErrStatusCode, "the 404 is plain text")
	})
}

func TestFullNetworks(t *testing.T) {
	for _, tt := range []struct {
		subnet       string
		room, status int
		code         string
	}{{"10.0.1.0/29", 6, 422, "no_subnet_available"}, {"10.0.1.0/24", 100, 403, "resource_limit_exceeded"}} {
		for _, late := range []bool{false, true} {
			inProject(t, quirky(sim.Quirks{FullNetworkFailsAction: late}), func(t *testing.T, p project) {
				network := p.network(sim.Network{Subnets: []string{"10.0.0.0/24", tt.subnet}})
				for range tt.room - 1 {
					p.add(sim.ServerSpec{Network: network.ID})
				}
				last := p.create("last", on(network))
				if late {
					result := p.create("over", on(network))
					time.Sleep(time.Minute)
					assert.Equal(t, tt.code, p.outcomes(result)["attach_to_network"])
				} else {
					requireRefusal(t, p.try("over", on(network)), tt.status, tt.code)
				}
				require.NoError(t, p.delete(last.Server))
				assert.Len(t, p.create("next", on(network)).Server.PrivateNet, 1)
			})
		}
	}
}

func TestPollTakes25IDs(t *testing.T) {
	inProject(t, sim.Options{}, func(t *testing.T, p project) {
		var ids []int64
		for i := range 30 {
			ids = append(ids, p.create(fmt.Sprint("s", i)).Action.ID)
		}
		poll := func(ids []int64) (int, error) {
			actions, _, err := p.api.Action.List(p.ctx, hcloud.ActionListOpts{ID: ids})
			return len(actions), err
		}
		n, err := poll(ids)
		require.NoError(t, err)
		assert.Equal(t, 25, n)

		p.Inject(sim.Fault{Route: sim.PollActions, Omit: 2, Count: 1})
		n, err = poll(ids[:5])
		require.NoError(t, err)
		assert.Equal(t, 3, n)

		_, err = poll(nil)
		requireRefusal(t, err, 410, "deprecated_api_endpoint")
	})
}
