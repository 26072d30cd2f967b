package backoff_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/backoff"
)

var (
	start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	web   = subject("web", "cx33", "shared", 4)
)

func subject(pool, serverType string, cpu model.CPUType, cores int) backoff.Subject {
	return backoff.Subject{Pool: pool, Offering: model.Offering{ServerType: serverType, Location: "fsn1"}, CPUType: cpu, Cores: cores}
}

// fail starts a back-off for web, and returns its length.
func fail(table *backoff.Table, cause backoff.Cause, orderedAt, now time.Time) time.Duration {
	table.Start(cause, web, "", "", orderedAt, now)
	return table.Get(cause, web).Until.Sub(now)
}

func TestReach(t *testing.T) {
	subjects := map[string]backoff.Subject{
		"own": web, "twin": subject("db", "cx33", "shared", 4),
		"smaller sibling": subject("web", "cx23", "shared", 2), "dedicated": subject("db", "ccx33", "dedicated", 8),
	}
	for cause, want := range map[backoff.Cause][]string{
		backoff.SoldOut:    {"own", "twin"},
		backoff.CoreQuota:  {"own", "twin"},
		backoff.Quota:      {"own", "twin", "smaller sibling", "dedicated"},
		backoff.Full:       {"own", "smaller sibling"},
		backoff.Rejected:   {"own"},
		backoff.Autoscaler: nil,
	} {
		var table backoff.Table
		fail(&table, cause, start, start)
		var got []string
		for name, s := range subjects {
			if _, active := table.Active(s, start); active {
				got = append(got, name)
			}
		}
		assert.ElementsMatch(t, want, got, "cause %d", cause)
	}
}

func TestLengthOverRounds(t *testing.T) {
	for cause, minutes := range map[backoff.Cause][]float64{
		backoff.SoldOut:      {3, 3},
		backoff.LaunchFailed: {0.25, 0.5, 1, 2, 4, 5, 5},
		backoff.NotJoining:   {10, 20, 40, 60},
	} {
		var table backoff.Table
		for round, want := range minutes {
			now := start.Add(time.Duration(round) * time.Hour)
			table.Expire(now)
			assert.InDelta(t, want, fail(&table, cause, now, now).Minutes(), 0)
			assert.InDelta(t, want, fail(&table, cause, now, now.Add(time.Second)).Minutes(), 0, "the same batch counts once")
		}
	}
}

func TestTriggers(t *testing.T) {
	for name, tc := range map[string]struct {
		cause   backoff.Cause
		trigger backoff.Trigger
		pool    string
		active  bool
		next    time.Duration
	}{
		"a delete frees quota":      {backoff.Quota, backoff.ServerDeleted, "db", false, 5 * time.Minute},
		"but no stock":              {backoff.SoldOut, backoff.ServerDeleted, "web", true, 3 * time.Minute},
		"a start ends the doubling": {backoff.LaunchFailed, backoff.ServerStarted, "web", true, 15 * time.Second},
		"a node of the pool":        {backoff.NotJoining, backoff.NodeReady, "web", false, 10 * time.Minute},
		"a node of another pool":    {backoff.NotJoining, backoff.NodeReady, "db", true, 20 * time.Minute},
	} {
		var table backoff.Table
		fail(&table, tc.cause, start, start)
		table.Note(tc.trigger, subject(tc.pool, "cx33", "shared", 4))
		_, active := table.Active(web, start)
		assert.Equal(t, tc.active, active, name)
		assert.Equal(t, tc.next, fail(&table, tc.cause, start.Add(time.Hour), start.Add(time.Hour)), name)
	}
}

func TestTheLongestCountsUntilItRunsOut(t *testing.T) {
	var table backoff.Table
	for _, cause := range []backoff.Cause{backoff.BadToken, backoff.Quota, backoff.SoldOut} {
		fail(&table, cause, start, start)
	}
	entry, _ := table.Active(web, start)
	assert.Equal(t, backoff.Quota, entry.Cause)
	end := start.Add(5 * time.Minute)
	_, active := table.Active(web, end)
	assert.False(t, active)
	table.Expire(end)
	assert.Empty(t, table)
}
