package launch_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/launch"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// project is a simulated project with one order to launch.
type project struct {
	*sim.Cloud
	*launch.Launcher
	order  launch.Order
	job    launch.Job
	delays int
}

func inProject(t *testing.T, name string, flow model.Flow, quirks sim.Quirks, test func(*testing.T, *project)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			cloud := sim.New(sim.Options{Quirks: quirks})
			p := &project{Cloud: cloud, Launcher: launch.New(api.New(sim.Token, sim.Endpoint, 0.2, cloud))}
			p.job = launch.Job{Flow: flow, Timeout: 5 * time.Minute}
			p.order = launch.Order{
				Opts: hcloud.ServerCreateOpts{
					Name: "web-1", Labels: map[string]string{"pool": "web"}, ServerType: &hcloud.ServerType{Name: "cx23"},
					Image: &hcloud.Image{Name: "ubuntu-24.04"}, Location: &hcloud.Location{Name: "fsn1"},
				},
				Wanted:  func() error { return nil },
				Delayed: func(error) { p.delays++ },
			}
			id, err := p.AddNetwork(sim.Network{Name: "net", Subnets: []string{"10.0.1.0/24", "10.0.2.0/24"}})
			require.NoError(t, err)
			switch network := (&hcloud.Network{ID: id}); flow {
			case model.NetworkFlow:
				p.job.Network, p.order.Opts.Networks = network, []*hcloud.Network{network}
			case model.SubnetFlow:
				p.job.Network, p.order.Opts.StartAfterCreate = network, new(false)
				p.job.Subnet = &net.IPNet{IP: net.IPv4(10, 0, 2, 0), Mask: net.CIDRMask(24, 32)}
			case model.PlainFlow:
			}
			go p.Run(t.Context())
			test(t, p)
		})
	})
}

func (p *project) create(t *testing.T, fate sim.Fate) {
	t.Helper()
	p.SetFate(sim.First(1, "", fate))
	receipt, err := p.Create(t.Context(), p.order)
	require.NoError(t, err)
	p.job.ServerID, p.job.Actions = receipt.Server.ID, receipt.Actions
}

func (p *project) finish(t *testing.T) (launch.Result, error) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	return p.Finish(ctx, p.job)
}

func (p *project) mustStart(t *testing.T) {
	t.Helper()
	result, err := p.finish(t)
	require.NoError(t, err)
	assert.True(t, result.Started)
	require.Len(t, p.Created(), 1)
	server := p.Created()[0]
	assert.Equal(t, hcloud.ServerStatusRunning, server.Status)
	if p.job.Network != nil {
		require.Len(t, server.Networks, 1)
	}
	if p.job.Subnet != nil {
		assert.Regexp(t, `^10\.0\.2\.`, server.Networks[0].IP.String())
	}
}

var flows = []model.Flow{model.PlainFlow, model.NetworkFlow, model.SubnetFlow}

func TestEachFlowBuysOneServerAndStartsIt(t *testing.T) {
	for name, tc := range map[string]struct {
		fault sim.Fault
		lag   time.Duration
	}{
		"healthy":                   {},
		"reply lost":                {fault: sim.Fault{Route: sim.CreateServer, Count: 1, Drop: true, Applied: true}},
		"reply lost, list lags":     {sim.Fault{Route: sim.CreateServer, Count: 1, Refusal: sim.Timeout, Applied: true}, 30 * time.Second},
		"request lost":              {fault: sim.Fault{Route: sim.CreateServer, Count: 2, Drop: true}},
		"polls fail":                {fault: sim.Fault{Route: sim.PollActions, Refusal: sim.ServerError}},
		"polls omit actions":        {fault: sim.Fault{Route: sim.PollActions, Omit: 3}},
		"outage beyond the timeout": {fault: sim.Fault{Delay: time.Second, For: 10 * time.Minute, Drop: true}},
	} {
		for _, flow := range flows {
			inProject(t, name+"/"+string(flow), flow, sim.Quirks{ListLag: tc.lag}, func(t *testing.T, p *project) {
				if name != "healthy" {
					p.Inject(tc.fault)
				}
				p.create(t, sim.Fate{})
				p.mustStart(t)
			})
		}
	}
}

func TestCreateLeavesAnotherServerWithItsNameAlone(t *testing.T) {
	inProject(t, "other pool", model.PlainFlow, sim.Quirks{}, func(t *testing.T, p *project) {
		_, err := p.AddServer(sim.ServerSpec{Name: "web-1", Labels: map[string]string{"pool": "db"}})
		require.NoError(t, err)
		receipt, err := p.Create(t.Context(), p.order)
		require.ErrorIs(t, err, launch.ErrNameTaken)
		assert.Zero(t, receipt)
	})
}

func TestCreateGivesUp(t *testing.T) {
	for _, tc := range []struct {
		refusal         *sim.Refusal
		code            hcloud.ErrorCode
		creates, delays int
		unknown         bool
	}{
		{sim.OutOfStock, "resource_unavailable", 1, 0, false},
		{sim.Maintenance, "maintenance", 5, 4, false},
		{sim.ServerError, "server_error", 5, 4, true},
	} {
		inProject(t, string(tc.code), model.PlainFlow, sim.Quirks{}, func(t *testing.T, p *project) {
			p.Inject(sim.Fault{Route: sim.CreateServer, Refusal: tc.refusal})
			receipt, err := p.Create(t.Context(), p.order)
			assert.True(t, hcloud.IsError(err, tc.code), err)
			assert.Equal(t, launch.Receipt{OutcomeUnknown: tc.unknown}, receipt)
			assert.Equal(t, tc.creates, p.Counts().Route(sim.CreateServer))
			assert.Equal(t, tc.delays, p.delays)
		})
	}
	inProject(t, "no longer wanted", model.PlainFlow, sim.Quirks{}, func(t *testing.T, p *project) {
		unwanted := errors.New("unwanted")
		p.order.Wanted = func() error { return unwanted }
		receipt, err := p.Create(t.Context(), p.order)
		require.ErrorIs(t, err, unwanted)
		assert.Zero(t, receipt)
		assert.Empty(t, p.Requests())
	})
}

func TestFailedActionIsNamed(t *testing.T) {
	for _, tc := range []struct {
		flow   model.Flow
		fail   sim.Command
		noHost bool
	}{
		{model.PlainFlow, "create_server", true},
		{model.PlainFlow, "start_server", false},
		{model.NetworkFlow, "attach_to_network", false},
		{model.SubnetFlow, "attach_to_network", false},
		{model.SubnetFlow, "start_server", false},
	} {
		for _, resumed := range []bool{false, true} {
			inProject(t, fmt.Sprint(tc, resumed), tc.flow, sim.Quirks{StartWaitsForAll: true}, func(t *testing.T, p *project) {
				p.create(t, sim.Fate{Fail: tc.fail})
				if resumed {
					time.Sleep(time.Minute)
					p.job.Resumed, p.job.Actions = true, nil
				}
				result, err := p.finish(t)
				var failed launch.ActionError
				require.ErrorAs(t, err, &failed)
				assert.EqualValues(t, tc.fail, failed.Command)
				assert.Equal(t, "action_failed", failed.Cause.Code)
				assert.Equal(t, tc.noHost, failed.FoundNoHost())
				assert.False(t, result.Started)
			})
		}
	}
}

func TestTimeout(t *testing.T) {
	slow := sim.Fate{BootTime: 20 * time.Minute}
	for name, tc := range map[string]struct {
		flow       model.Flow
		fate       sim.Fate
		noProgress bool
		want       error
		started    bool
	}{
		"create hangs":              {model.PlainFlow, sim.Fate{Hang: sim.CommandCreate}, false, launch.ErrTimeout, false},
		"power-on hangs":            {model.SubnetFlow, sim.Fate{Hang: sim.CommandStart}, false, launch.ErrTimeout, false},
		"attach hangs, server runs": {model.NetworkFlow, sim.Fate{Hang: sim.CommandAttach}, false, launch.ErrTimeout, true},
		"slow without progress":     {model.PlainFlow, slow, true, launch.ErrTimeout, false},
		"slow with progress":        {model.PlainFlow, slow, false, nil, true},
	} {
		inProject(t, name, tc.flow, sim.Quirks{NoProgress: tc.noProgress}, func(t *testing.T, p *project) {
			p.create(t, tc.fate)
			began := time.Now()
			result, err := p.finish(t)
			require.ErrorIs(t, err, tc.want)
			assert.Equal(t, tc.started, result.Started)
			if tc.want != nil {
				assert.WithinRange(t, time.Now(), began.Add(5*time.Minute), began.Add(5*time.Minute+30*time.Second))
			}
		})
	}
}

func TestStepsAreRetried(t *testing.T) {
	for name, tc := range map[string]struct {
		fault              sim.Fault
		fail               sim.Command
		attaches, powerOns int
	}{
		"attach locked":            {sim.Fault{Route: sim.AttachToNetwork, Count: 2, Refusal: sim.Locked}, "", 3, 1},
		"attach reply lost":        {sim.Fault{Route: sim.AttachToNetwork, Count: 1, Drop: true, Applied: true}, "", 1, 1},
		"power-on lost":            {sim.Fault{Route: sim.PowerOn, Count: 1, Drop: true}, "", 1, 2},
		"power-on reply lost":      {sim.Fault{Route: sim.PowerOn, Count: 1, Drop: true, Applied: true}, "", 1, 1},
		"attach fails unexplained": {fail: sim.CommandAttach, attaches: 2, powerOns: 1},
		"start fails unexplained":  {fail: sim.CommandStart, attaches: 1, powerOns: 2},
	} {
		inProject(t, name, model.SubnetFlow, sim.Quirks{}, func(t *testing.T, p *project) {
			if tc.fail == "" {
				p.Inject(tc.fault)
			}
			p.create(t, sim.Fate{Fail: tc.fail, FailCode: "unknown_error", FailOnce: true})
			p.mustStart(t)
			assert.Equal(t, tc.attaches, p.Counts().Route(sim.AttachToNetwork))
			assert.Equal(t, tc.powerOns, p.Counts().Route(sim.PowerOn))
		})
	}
	inProject(t, "not for ever", model.PlainFlow, sim.Quirks{}, func(t *testing.T, p *project) {
		p.create(t, sim.Fate{Fail: sim.CommandStart, FailCode: "unknown_error"})
		_, err := p.finish(t)
		var failed launch.ActionError
		require.ErrorAs(t, err, &failed)
		assert.Equal(t, "unknown_error", failed.Cause.Code)
		assert.Equal(t, 5, p.Counts().Route(sim.PowerOn))
	})
}

func TestResumedLaunchIsFinished(t *testing.T) {
	for _, flow := range flows {
		for _, away := range []time.Duration{time.Second, time.Hour} {
			inProject(t, fmt.Sprint(flow, "/", away), flow, sim.Quirks{}, func(t *testing.T, p *project) {
				p.create(t, sim.Fate{})
				time.Sleep(away)
				p.job.Resumed, p.job.Actions = true, nil
				p.mustStart(t)
			})
		}
	}
}

func TestResumedLaunchLeavesOthersDoingAlone(t *testing.T) {
	for name, tc := range map[string]struct {
		meanwhile func(*project)
		want      error
	}{
		"switched off":      {func(p *project) { p.PowerOff(p.job.ServerID) }, launch.ErrUnproven},
		"history forgotten": {func(*project) { time.Sleep(2 * time.Hour) }, launch.ErrUnproven},
		"deleted":           {func(p *project) { p.Cloud.Delete(p.job.ServerID) }, launch.ErrGone},
	} {
		inProject(t, name, model.SubnetFlow, sim.Quirks{HistoryTTL: time.Hour}, func(t *testing.T, p *project) {
			p.create(t, sim.Fate{})
			time.Sleep(time.Minute)
			tc.meanwhile(p)
			p.job.Resumed, p.job.Actions = true, nil
			_, err := p.finish(t)
			require.ErrorIs(t, err, tc.want)
			assert.Zero(t, p.Counts().Route(sim.AttachToNetwork)+p.Counts().Route(sim.PowerOn))
		})
	}
}
