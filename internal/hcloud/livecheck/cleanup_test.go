package livecheck_test

import (
	"context"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/livecheck"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// awkward is the Hetzner in which it is hardest to clean up.
var awkward = sim.Options{
	WriteLatency: 2 * time.Second,
	Quirks:       sim.Quirks{Locks: true, LateRelease: true, ListLag: 20 * time.Second, DeletedLinger: 20 * time.Second, TokenIn429: true},
	Deviations:   sim.Deviations{KeepsAddresses: true},
}

func TestRefusesAProjectWithServers(t *testing.T) {
	t.Parallel()
	for message, labels := range map[string]map[string]string{"has 1 server": nil, "--clean-up": {livecheck.Label: "other"}} {
		inProject(t, message, sim.Options{}, func(t *testing.T, p *project) {
			_, err := p.AddServer(sim.ServerSpec{Labels: labels})
			require.NoError(t, err)
			_, err = livecheck.Run(t.Context(), p.client(), p.opts)
			require.ErrorContains(t, err, message)
			assert.Zero(t, p.Counts().Where(func(o sim.Outcome) bool { return o.Route.Writes() }))
		})
	}
	inProject(t, "the list fails", sim.Options{}, func(t *testing.T, p *project) {
		p.Inject(sim.Fault{Route: sim.ListServers, Refusal: sim.Unavailable})
		_, err := livecheck.Run(t.Context(), p.client(), p.opts)
		require.Error(t, err)
		assert.Empty(t, p.Created())
	})
}

func TestCeilings(t *testing.T) {
	t.Parallel()
	for _, servers := range []int{0, 2, 7} {
		inProject(t, fmt.Sprint(servers, " servers"), sim.Options{}, func(t *testing.T, p *project) {
			p.opts.MaxServers = servers
			report := p.run(t.Context())
			assert.Len(t, p.Created(), servers)
			assert.Equal(t, "the limit of --max-servers was reached", report.Results[12].Evidence)
			assert.False(t, report.Passed())
		})
	}
	inProject(t, "time", sim.Options{}, func(t *testing.T, p *project) {
		p.SetFate(func(sim.Order) sim.Fate { return sim.Fate{Hang: sim.CommandCreate} })
		p.opts.Timeout = 5 * time.Minute
		report := p.run(t.Context())
		assert.Less(t, report.Took, 6*time.Minute)
		assert.Equal(t, "the limit of --timeout was reached", report.Results[2].Evidence)
	})
	inProject(t, "one hanging create spares the other checks", sim.Options{}, func(t *testing.T, p *project) {
		p.SetFate(sim.First(1, "", sim.Fate{Hang: sim.CommandCreate}))
		expect(t, p.run(t.Context()), verdicts{3: livecheck.Unfinished})
	})
}

// TestInterrupt stops the run while each of its writes is in flight, and a little after.
func TestInterrupt(t *testing.T) {
	t.Parallel()
	for route, writes := range map[sim.Route]int{
		sim.CreateServer: 12, sim.DeleteServer: 6, sim.CreateNetwork: 3, sim.CreatePlacementGroup: 1, sim.CreateSnapshot: 1, sim.AttachToNetwork: 2,
	} {
		for skip := range writes {
			for _, delay := range []time.Duration{0, 7 * time.Second} {
				inProject(t, fmt.Sprint(route, " ", skip, " ", delay), awkward, func(t *testing.T, p *project) {
					ctx, interrupt := context.WithCancel(t.Context())
					defer interrupt()
					seen := 0
					var stopped time.Time
					p.Inject(sim.Fault{Route: route, Match: func(r sim.Request) bool {
						if seen == skip {
							stopped = r.Time.Add(delay)
							time.AfterFunc(delay, interrupt)
						}
						seen++
						return false
					}})
					p.run(ctx)
					require.NotZero(t, stopped)
					for _, s := range p.Created() {
						assert.LessOrEqual(t, s.Created.Sub(stopped), awkward.WriteLatency, "bought after the interrupt")
					}
				})
			}
		}
	}
}

func TestLostAnswers(t *testing.T) {
	t.Parallel()
	for _, route := range []sim.Route{
		sim.CreateServer, sim.DeleteServer, sim.CreateNetwork, sim.DeleteNetwork, sim.CreatePlacementGroup,
		sim.DeletePlacementGroup, sim.CreateSnapshot, sim.DeleteImage, sim.AttachToNetwork, sim.DeletePrimaryIP,
	} {
		for name, fault := range map[string]sim.Fault{
			"not applied":  {Drop: true},
			"applied":      {Refusal: sim.ProxyTimeout, Applied: true},
			"applied late": {Hang: sim.Forever, AppliedAfter: 90 * time.Second},
		} {
			inProject(t, fmt.Sprint(route, " ", name), awkward, func(t *testing.T, p *project) {
				fault.Route, fault.Count = route, 1
				p.Inject(fault)
				p.run(t.Context())
				assert.Equal(t, 1, p.Counts().Where(func(o sim.Outcome) bool { return o.Route == route && (o.Status == 0 || o.Status == 504) }))
			})
		}
	}
	inProject(t, "a delete that fails unseen", sim.Options{}, func(t *testing.T, p *project) {
		p.opts.MaxServers = 1
		p.SetFate(func(sim.Order) sim.Fate { return sim.Fate{FailedDeletes: 1} })
		p.Inject(sim.Fault{Route: sim.PollActions, Omit: 2})
		// Otherwise the addresses, which are still assigned, would keep the clean-up going.
		p.Inject(sim.Fault{Route: sim.DeletePrimaryIP, Refusal: &sim.Refusal{Status: 404, Code: "not_found"}})
		p.run(t.Context())
		assert.Len(t, p.Deletions(), 2)
	})
	inProject(t, "every create", awkward, func(t *testing.T, p *project) {
		p.opts.MaxServers = 4
		p.Inject(sim.Fault{Route: sim.CreateServer, Drop: true, Applied: true})
		assert.Equal(t, livecheck.Unfinished, p.run(t.Context()).Results[2].Verdict)
	})
}

func TestErrorsLeaveNothing(t *testing.T) {
	t.Parallel()
	telling := &sim.Refusal{Status: 500, Code: "server_error", Message: "project 4711007 of token " + sim.Token[:32]}
	for name, spoil := range map[string]func(*project){
		"a fifth of all requests fail": func(p *project) { p.Inject(sim.Fault{Chance: 0.2, Refusal: telling}) },
		"an outage":                    func(p *project) { p.Inject(sim.Fault{Delay: 10 * time.Second, For: 5 * time.Minute, Drop: true}) },
		"the rate limit is used up":    func(p *project) { p.SetRemaining(sim.MainBucket, 0) },
		"a read-only token":            func(p *project) { p.SetReadOnly(true) },
		"a quota of one":               func(p *project) { p.SetQuota(sim.ServerQuota, 1) },
		"deletes fail":                 func(p *project) { p.SetFate(func(sim.Order) sim.Fate { return sim.Fate{FailedDeletes: 2} }) },
		"starts fail":                  func(p *project) { p.SetFate(func(sim.Order) sim.Fate { return sim.Fate{Fail: sim.CommandStart} }) },
		"the snapshot fails":           func(p *project) { p.SetFate(func(sim.Order) sim.Fate { return sim.Fate{Fail: sim.CommandSnapshot} }) },
	} {
		inProject(t, name, awkward, func(t *testing.T, p *project) {
			spoil(p)
			p.run(t.Context())
		})
	}
}

func TestFailedCleanUpIsReportedAndCanBeRepeated(t *testing.T) {
	t.Parallel()
	inProject(t, "deletes are refused", sim.Options{}, func(t *testing.T, p *project) {
		_, err := p.AddNetwork(sim.Network{Name: "mine"})
		require.NoError(t, err)
		p.AddImage(sim.Image{})
		p.AddPlacementGroup("mine")
		p.AddPrimaryIP(sim.PrimaryIP{})
		p.Inject(sim.Fault{Route: sim.DeleteServer, Refusal: sim.Maintenance})

		report, err := livecheck.Run(t.Context(), p.client(), p.opts)
		require.NoError(t, err)
		require.Len(t, p.Created(), 1, "nothing more is bought")
		require.ErrorContains(t, report.CleanUpError, fmt.Sprint("delete server ", p.Created()[0].ID))
		assert.Contains(t, report.Markdown("v1"), "The clean-up failed")
		assert.False(t, report.Passed())

		p.Heal()
		_, err = p.AddServer(sim.ServerSpec{Name: "mine"})
		require.NoError(t, err)
		require.NoError(t, livecheck.CleanUp(t.Context(), p.client(), io.Discard))
		assert.Equal(t, []string{"1 servers", "1 groups", "1 networks", "1 addresses", "1 snapshots"}, p.leftovers())
		assert.Equal(t, "mine", p.Servers()[0].Name)
	})
}
