package test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

func cutOffAll(a *harness.Autoscaler, servers []sim.Server) {
	for _, s := range servers {
		a.Break(s.ID)
	}
}

func healAll(a *harness.Autoscaler, servers []sim.Server) {
	for _, s := range servers {
		a.Heal(s.ID)
	}
}

func lostOf(a *harness.Autoscaler, servers []sim.Server) (lost []int64) {
	for _, d := range a.Cloud.Deletions() {
		for _, s := range servers {
			if s.ID == d.Server.ID {
				lost = append(lost, s.ID)
			}
		}
	}
	return lost
}

func restartProvider(a *harness.Autoscaler) {
	a.Kill()
	a.Boot()
}

func changeOfLeader(a *harness.Autoscaler) {
	old := a.Provider
	a.T.Cleanup(func() { old.Cleanup() })
	old.Deactivate()
	a.Provider = a.NewProvider()
	a.Sleep(15 * time.Second)
	a.Restart()
}

// request annotates a Node as the replace command does.
func request(a *harness.Autoscaler, id int64) {
	a.Annotate(id, model.ReplaceAnnotation, kube.Summarize(a.Node(id)).RequestValue())
}

func TestPartitionSoonAfterReplacementsLosesNoServer(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		nodes, maxSize, requested int
		after, lasts              time.Duration
		restart, onlyNew, volumes bool
	}{
		"none new":             {nodes: 3, maxSize: 3, lasts: time.Hour},
		"2 of 3 new, max":      {nodes: 3, maxSize: 3, requested: 2, lasts: time.Hour},
		"2 of 3 new, room":     {nodes: 3, maxSize: 9, requested: 2, lasts: time.Hour},
		"3 of 3 new, max":      {nodes: 3, maxSize: 3, requested: 3, lasts: time.Hour},
		"1 of 2 new, max":      {nodes: 2, maxSize: 2, requested: 1, lasts: time.Hour},
		"1 of 2 new, room":     {nodes: 2, maxSize: 9, requested: 1, lasts: time.Hour},
		"1 of 2 new, restart":  {nodes: 2, maxSize: 2, requested: 1, lasts: time.Hour, restart: true},
		"1 of 2 new, short":    {nodes: 2, maxSize: 2, requested: 1, lasts: 15 * time.Minute},
		"1 of 2 new, volumes":  {nodes: 2, maxSize: 2, requested: 1, lasts: time.Hour, volumes: true},
		"2 of 6 new, max":      {nodes: 6, maxSize: 6, requested: 2, lasts: time.Hour},
		"3 of 6, only new cut": {nodes: 6, maxSize: 6, requested: 3, lasts: time.Hour, onlyNew: true},
		"2 of 3 proven":        {nodes: 3, maxSize: 3, requested: 2, after: 20 * time.Minute, lasts: time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			withStockFlags(t, fmt.Sprintf("{maxSize: %d, serverType: cx23, location: fsn1}", c.maxSize), func(a *harness.Autoscaler) {
				a.Submit(c.nodes, ordinary)
				a.Run(2 * time.Hour)
				for _, s := range a.Cloud.Servers()[:c.requested] {
					request(a, s.ID)
				}
				runUntil(a, func() bool { return len(a.Cloud.Deletions()) == c.requested })
				a.Run(2*time.Minute + c.after)
				cut := a.Cloud.Servers()
				if c.onlyNew {
					cut = cut[c.nodes-c.requested:]
				} else {
					a.Register = joiningIf(func(sim.Server) bool { return false })
				}
				for _, s := range cut {
					if c.volumes {
						a.AddLocalVolume(s.ID)
					}
				}
				cutOffAll(a, cut)
				a.Run(5 * time.Minute)
				if c.restart {
					restartProvider(a)
				}
				a.Run(c.lasts - 5*time.Minute)
				a.Register = harness.NodeOf
				healAll(a, cut)
				a.Run(2 * time.Minute)
				a.Empty(lostOf(a, cut))
			})
		})
	}
}

func TestLocationThatIsCutOffDuringARollLosesNoServer(t *testing.T) {
	t.Parallel()
	const pool = "{maxSize: 6, serverType: cx23, locations: [fsn1, nbg1, hel1], replace: {outdated: true}"
	withStockFlags(t, pool+"}", func(a *harness.Autoscaler) {
		a.Submit(6, harness.Pod{Millicores: 1500, Spread: "topology.kubernetes.io/zone"})
		a.Run(time.Hour)
		reconfigure(a, pool+newUserData)
		runUntil(a, func() bool { return len(a.Cloud.Deletions()) == 1 })
		a.Run(20 * time.Second)
		location := a.Cloud.Deletions()[0].Server.Location
		var cut []sim.Server
		for _, s := range a.Cloud.Servers() {
			if s.Location == location && a.Node(s.ID) != nil {
				cut = append(cut, s)
			}
		}
		a.Register = joiningIf(func(s sim.Server) bool { return s.Location != location })
		cutOffAll(a, cut)
		a.Run(time.Hour)
		a.Empty(lostOf(a, cut))
	})
}

func TestShortPartitionStopsNoRoll(t *testing.T) {
	t.Parallel()
	withStockFlags(t, fullPool+"}", func(a *harness.Autoscaler) {
		fill(a, ordinary)
		a.Run(time.Hour)
		reconfigure(a, fullPool+newUserData)
		runUntil(a, func() bool { return len(a.Cloud.Deletions()) == 1 })
		cut := a.Cloud.Servers()[:3]
		cutOffAll(a, cut)
		a.Run(3 * time.Minute)
		healAll(a, cut)
		a.Run(2 * time.Hour)
		a.Len(a.Cloud.Deletions(), 3)
	})
}

func TestNewNodesThatComeBackAreNotTakenForDying(t *testing.T) {
	t.Parallel()
	withStockFlags(t, "{maxSize: 4, serverType: cx23, location: fsn1}", func(a *harness.Autoscaler) {
		for range 2 {
			a.Submit(2, ordinary)
			a.Run(4 * time.Minute)
			cut := a.Cloud.Servers()
			cutOffAll(a, cut)
			a.Run(2 * time.Minute)
			healAll(a, cut)
			a.Run(time.Minute)
		}
		cut := a.Cloud.Servers()
		a.Register = joiningIf(func(sim.Server) bool { return false })
		cutOffAll(a, cut)
		a.Run(time.Hour)
		a.Empty(lostOf(a, cut))
	})
}

func TestOnlyARequestForANodeThatIsDownDeletesItInAnOutage(t *testing.T) {
	t.Parallel()
	type step = func(a *harness.Autoscaler, id int64)
	nothing := func(*harness.Autoscaler, int64) {}
	for name, c := range map[string]struct {
		before, during step
		lost           int
	}{
		"during": {nothing, request, 1},
		"during, then restart": {nothing, func(a *harness.Autoscaler, id int64) {
			request(a, id)
			a.Run(time.Minute)
			restartProvider(a)
		}, 1},
		"during, then new leader": {nothing, func(a *harness.Autoscaler, id int64) {
			request(a, id)
			a.Run(time.Minute)
			changeOfLeader(a)
		}, 1},
		"while the provider is down": {nothing, func(a *harness.Autoscaler, id int64) { a.Kill(); request(a, id); a.Boot() }, 1},
		"restart, then request": {nothing, func(a *harness.Autoscaler, id int64) {
			restartProvider(a)
			a.Run(time.Minute)
			request(a, id)
		}, 1},
		"before and again during": {request, request, 1},
		"before":                  {request, nothing, 0},
		"before, restart":         {request, func(a *harness.Autoscaler, _ int64) { restartProvider(a) }, 0},
		"before, new leader":      {request, func(a *harness.Autoscaler, _ int64) { changeOfLeader(a) }, 0},
		"withdrawn": {nothing, func(a *harness.Autoscaler, id int64) {
			request(a, id)
			a.Run(time.Minute)
			a.Annotate(id, model.ReplaceAnnotation, "")
		}, 0},
		"back, then down again": {nothing, func(a *harness.Autoscaler, id int64) {
			request(a, id)
			a.Run(20 * time.Second)
			a.Heal(id)
			a.Run(10 * time.Second)
			a.Break(id)
		}, 0},
		"local volume": {(*harness.Autoscaler).AddLocalVolume, request, 0},
		"switched off": {nothing, func(a *harness.Autoscaler, id int64) { a.Cloud.PowerOff(id); request(a, id) }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			withStockFlags(t, "{maxSize: 3, serverType: cx23, location: fsn1}", func(a *harness.Autoscaler) {
				fill(a, ordinary)
				a.Run(time.Hour)
				cut := a.Cloud.Servers()
				c.before(a, cut[0].ID)
				cutOffAll(a, cut)
				a.Run(2 * time.Minute)
				c.during(a, cut[0].ID)
				a.Run(3 * time.Hour)
				a.Len(lostOf(a, cut), c.lost)
			})
		})
	}
}

func TestRequestedRepairSurvivesAnInterruption(t *testing.T) {
	t.Parallel()
	for name, interrupt := range map[string]func(*harness.Autoscaler){
		"nothing": func(*harness.Autoscaler) {},
		"restart": restartProvider,
		"leader":  changeOfLeader,
		"heals":   func(a *harness.Autoscaler) { a.Heal(a.Cloud.Servers()[0].ID) },
	} {
		t.Run(name, func(t *testing.T) {
			withStockFlags(t, atMinimum+"}", func(a *harness.Autoscaler) {
				dead := reachMinimum(a)
				a.JoinTime = 2 * time.Minute
				a.Break(dead)
				a.Run(time.Minute)
				request(a, dead)
				awaitServer(a, 4)
				a.Run(20 * time.Second)
				interrupt(a)
				a.Run(10 * time.Minute)
				early := a.Node(dead) == nil
				a.Run(3 * time.Hour)
				a.True(early, "the requested node is still there")
				a.Len(a.Cloud.Created(), 4)
			})
		})
	}
}

func TestOutageLastsWhileTwoNodesAreCutOff(t *testing.T) {
	t.Parallel()
	for name, between := range map[string]func(*harness.Autoscaler){
		"plain": func(*harness.Autoscaler) {}, "restart": restartProvider, "leader": changeOfLeader,
	} {
		t.Run(name, func(t *testing.T) {
			withStockFlags(t, "{maxSize: 3, serverType: cx23, location: fsn1}", func(a *harness.Autoscaler) {
				fill(a, ordinary)
				a.Run(time.Hour)
				cut := a.Cloud.Servers()
				cutOffAll(a, cut)
				a.Run(time.Hour)
				a.Heal(cut[0].ID)
				a.Run(5 * time.Minute)
				between(a)
				a.Run(time.Hour)
				a.Empty(lostOf(a, cut[2:]))
			})
		})
	}
}

func TestRepairSurvivesARestartWithOnePurchase(t *testing.T) {
	t.Parallel()
	for _, settings := range []string{"}", ", replace: {notReadyFor: 1h}}"} {
		for _, interrupt := range []func(*harness.Autoscaler){restartProvider, changeOfLeader} {
			withStockFlags(t, atMinimum+settings, func(a *harness.Autoscaler) {
				dead := reachMinimum(a)
				a.JoinTime = 2 * time.Minute
				a.Break(dead)
				a.Run(15 * time.Minute)
				awaitServer(a, 4)
				a.Run(20 * time.Second)
				interrupt(a)
				a.Run(5 * time.Minute)
				a.Nil(a.Node(dead))
				a.Run(2 * time.Hour)
				a.Len(a.Cloud.Created(), 4)
				a.Len(a.Cloud.Deletions(), 1)
			})
		}
	}
}

func TestBadSettingsInTwoPoolsAreNoOutage(t *testing.T) {
	t.Parallel()
	const pool = "{minSize: 4, maxSize: 5, serverType: cx23, location: fsn1, replace: {outdated: true}"
	withStockFlags(t, pool+"}\n  batch: "+pool+"}", func(a *harness.Autoscaler) {
		reachMinimum(a)
		a.Submit(8, ordinary)
		a.Run(time.Hour)
		reconfigure(a, pool+newUserData+"\n  batch: "+pool+newUserData)
		broken := map[int64]bool{}
		for range 45 * time.Minute / a.Scan {
			a.Run(a.Scan)
			for _, s := range a.Cloud.Servers() {
				if strings.Contains(s.UserData, "v2") && !broken[s.ID] && a.Node(s.ID) != nil && time.Since(s.Created) > 55*time.Second {
					broken[s.ID] = true
					a.Break(s.ID)
				}
			}
		}
		a.Greater(len(broken), 1)
		a.Empty(a.Logged("probably an outage"))
	})
}
