package sim_test

import (
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

func TestDeleteRecordsTheStateBefore(t *testing.T) {
	inProject(t, sim.Options{}, func(t *testing.T, p project) {
		booting, old := p.create("booting"), p.add(sim.ServerSpec{Name: "old", Age: time.Hour})
		require.NoError(t, p.delete(booting.Server))
		assert.Nil(t, p.get(booting.Server.ID))
		assert.Equal(t, "canceled", p.outcomes(booting)["start_server"])
		requireRefusal(t, p.delete(booting.Server), 404, "not_found")

		require.True(t, p.SetProtected(old.ID, true))
		assert.True(t, p.get(old.ID).Protection.Delete)
		requireRefusal(t, p.delete(old), 423, "protected")
		require.True(t, p.PowerOff(old.ID))
		require.True(t, p.Delete(old.ID))
		assert.False(t, p.Delete(old.ID))

		time.Sleep(time.Minute)
		assert.Empty(t, p.listed())
		assert.Empty(t, p.Servers())
		assert.Len(t, p.Created(), 2)
		d := p.Deletions()
		require.Len(t, d, 2)
		assert.Equal(t, []sim.Actor{sim.ByAPI, sim.ByHand}, []sim.Actor{d[0].By, d[1].By})
		assert.True(t, d[0].Server.Busy && !d[0].Server.Failed)
		assert.Equal(t, hcloud.ServerStatusOff, d[1].Server.Status)
	})
}

func TestSlowHetzner(t *testing.T) {
	q := sim.Quirks{Locks: true, ListLag: 3 * time.Second, DeletedLinger: 10 * time.Second, LateRelease: true}
	inProject(t, quirky(q), func(t *testing.T, p project) {
		s := p.create("a").Server
		assert.Empty(t, p.names(hcloud.ServerListOpts{Name: "a"}))
		assert.NotNil(t, p.get(s.ID))
		requireRefusal(t, p.delete(s), 423, "locked")
		time.Sleep(15 * time.Second)
		assert.Equal(t, []string{"a"}, p.names(hcloud.ServerListOpts{Name: "a"}))

		require.NoError(t, p.delete(s))
		assert.Nil(t, p.get(s.ID))
		assert.Equal(t, []string{"a"}, p.listed())
		requireRefusal(t, p.try("a"), 409, "uniqueness_error")
		time.Sleep(10 * time.Second)
		assert.Empty(t, p.listed())
		time.Sleep(6 * time.Second)
		p.create("a")
	})
}

func TestFailedDeleteBringsTheServerBack(t *testing.T) {
	inProject(t, sim.Options{}, func(t *testing.T, p project) {
		p.SetFate(sim.First(1, "", sim.Fate{FailedDeletes: 1}))
		s := p.create("a").Server
		time.Sleep(time.Minute)
		for _, comesBack := range []bool{true, false} {
			result, _, err := p.api.Server.DeleteWithResult(p.ctx, s)
			require.NoError(t, err)
			assert.Empty(t, p.listed())
			assert.Equal(t, comesBack, p.api.Action.WaitFor(p.ctx, result.Action) != nil)
			assert.Equal(t, comesBack, len(p.listed()) == 1)
			assert.Equal(t, comesBack, p.get(s.ID) != nil)
		}
		assert.True(t, p.Deletions()[0].Undone)
	})
}

func TestADeleteTakesAsLongAsHetznersSlowest(t *testing.T) {
	inProject(t, sim.Options{}, func(t *testing.T, p project) {
		result, _, err := p.api.Server.DeleteWithResult(p.ctx, p.add(sim.ServerSpec{Name: "a"}))
		require.NoError(t, err)
		after := func(wait time.Duration) hcloud.ActionStatus {
			time.Sleep(wait)
			action, _, err := p.api.Action.GetByID(p.ctx, result.Action.ID)
			require.NoError(t, err)
			return action.Status
		}
		assert.Equal(t, hcloud.ActionStatusRunning, after(15*time.Second))
		assert.Equal(t, hcloud.ActionStatusSuccess, after(time.Second))
	})
}

func TestRescueOutlivesItsFlagInTheHistory(t *testing.T) {
	inProject(t, sim.Options{}, func(t *testing.T, p project) {
		s := p.add(sim.ServerSpec{})
		require.True(t, p.EnableRescue(s.ID))
		assert.True(t, p.get(s.ID).RescueEnabled)
		require.True(t, p.Reset(s.ID))
		assert.False(t, p.get(s.ID).RescueEnabled)
		history, err := p.Client().Server.Action.AllFor(t.Context(), s, hcloud.ActionListOpts{})
		require.NoError(t, err)
		require.Len(t, history, 2)
		assert.Equal(t, "enable_rescue", history[0].Command)
	})
}

func TestUpdateReplacesAllLabels(t *testing.T) {
	inProject(t, sim.Options{}, func(t *testing.T, p project) {
		s := p.add(sim.ServerSpec{Name: "a", Labels: map[string]string{"old": "1"}})
		byNewLabel := hcloud.ServerListOpts{ListOpts: hcloud.ListOpts{LabelSelector: "new"}}
		assert.Empty(t, p.names(byNewLabel))
		updated, _, err := p.Client().Server.Update(t.Context(), s, hcloud.ServerUpdateOpts{Labels: map[string]string{"new": "2"}})
		require.NoError(t, err)
		assert.Equal(t, map[string]string{"new": "2"}, updated.Labels)
		assert.Equal(t, []string{"a"}, p.names(byNewLabel))
		_, _, err = p.Client().Server.Update(t.Context(), s, hcloud.ServerUpdateOpts{Labels: map[string]string{"new": "no spaces"}})
		requireRefusal(t, err, 422, "invalid_input")
	})
}
