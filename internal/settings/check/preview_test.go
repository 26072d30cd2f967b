package check

import (
	"encoding/json"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

func webWith(keys string) string {
	return `
imagesForArch: {amd64: ubuntu-24.04}
defaults: {maxSize: 4, serverType: cx33, location: fsn1, cloudInit: "#!/bin/sh"}
nodeConfigs: {web: {` + keys + "}}"
}

// The servers are bought by the real provider, so that the preview is held against the labels that it writes.
func TestPreviewOfServersThatTheProviderBought(t *testing.T) {
	const roll, newScript = "replace: {outdated: true}, ", `cloudInit: "#!/bin/bash"`
	for name, tc := range map[string]struct {
		keys   string
		action Action
		reason string
		after  float64
		warns  bool
	}{
		"no change":           {roll, "", "", 17.98, false},
		"new user data":       {roll + newScript, Replaced, "out of date (user data)", 17.98, true},
		"no roll is wanted":   {newScript, Kept, "out of date (user data), but replace.outdated is off", 17.98, false},
		"a smaller type":      {roll + "serverType: cx23", Replaced, "server type cx33 -> cx23", 11.98, true},
		"a type drops out":    {"serverType: cx23", Dropped, "no longer lists cx33 in fsn1", 17.98, false},
		"another image":       {roll + "imagesForArch: {amd64: debian-13}", Replaced, "out of date (image ", 17.98, true},
		"only server labels":  {roll + "serverLabels: {team: shop}", Relabelled, "in place", 17.98, false},
		"they are too old":    {"replace: {maxAge: 2h}", Replaced, "older than 2h", 17.98, false},
		"they are young":      {"replace: {maxAge: 4h}", "", "", 17.98, false},
		"a pause":             {roll + newScript + ", disruption: {paused: true}", Replaced, "the end of the pause", 17.98, true},
		"a higher minimum":    {"minSize: 3", "", "", 26.97, false},
		"no successor exists": {roll + "serverType: cx99", Kept, "no replacement can be bought", 17.98, false},
		"a mistake":           {roll + newScript + ", maxSize: many", "", "", 17.98, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				harness.SkipOldPrices()
				w := harness.NewWorld(t, sim.Options{})
				w.Configure(webWith(""))
				w.Start()
				w.Grow("web", 2)
				w.Kill()
				time.Sleep(3 * time.Hour)

				report := Run(t.Context(), options(w.Cloud, webWith(tc.keys)))

				require.Len(t, report.Preview.Pools, 1)
				pool := report.Preview.Pools[0]
				assert.Equal(t, &CostChange{17.98, tc.after}, pool.MonthlyCost)
				assert.Equal(t, tc.warns, len(withCode(report, ReplacesServers)) > 0)
				if tc.action == "" {
					assert.Empty(t, pool.Changes)
					return
				}
				require.Len(t, pool.Changes, 1)
				assert.Equal(t, tc.action, pool.Changes[0].Action)
				assert.Contains(t, pool.Changes[0].Reason, tc.reason)
				assert.Len(t, pool.Changes[0].Servers, 2)
			})
		})
	}
}

func addServer(t *testing.T, cloud *sim.Cloud, name, serverType, pool, cluster, uid string) int64 {
	t.Helper()
	labels := map[string]string{model.PoolLabel: pool, model.ClusterLabel: cluster, model.ClusterUIDLabel: uid}
	server, err := cloud.AddServer(sim.ServerSpec{Name: name, ServerType: serverType, Labels: labels})
	require.NoError(t, err)
	return server.ID
}

func TestPreviewInWords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		harness.SkipOldPrices()
		cloud := sim.New(sim.Options{})
		addServer(t, cloud, "inherited", "cx23", "web", "", "")
		addServer(t, cloud, "dear", "cpx32", "web", "prod", "")
		cloud.SetProtected(addServer(t, cloud, "locked", "cx23", "web", "prod", ""), true)
		addServer(t, cloud, "forgotten", "cx23", "batch", "prod", "")
		addServer(t, cloud, "neighbour", "cx23", "web", "staging", "")

		report := Run(t.Context(), options(cloud, webWith("maxSize: 2, fallbacks: [{serverType: cpx32}], replace: {outdated: true}"), "HCLOUD_CLUSTER_NAME", "prod"))

		assert.Contains(t, render(t, report, false), `
What these settings do to the servers of prod:
  web: 3 servers, 2 to be replaced; 47.97 a month before, 23.97 after
    1 replaced: out of date (server type cx23 -> cx33)
      inherited
    1 replaced: on a more expensive type than the pool prefers
      dear
    1 kept: out of date (server type cx23 -> cx33), but its server has delete protection; lift that to let it go
      locked
    1 over the maximum; a lower maximum does not remove servers
  batch: 1 server, 0 to be replaced; 5.99 a month before, 5.99 after
    1 dropped: the pool is not in the configuration
      forgotten
This includes 1 server without a cluster's label, which may be another cluster's.
`)
		assert.Len(t, withCode(report, PoolRemoved), 1)
		assert.Zero(t, cloud.Counts().Where(func(o sim.Outcome) bool { return o.Route.Writes() }))
	})
}

func TestPreviewNeverMixesClusters(t *testing.T) {
	cloud := sim.New(sim.Options{})
	addServer(t, cloud, "a", "cx33", "web", "prod", "blue")
	addServer(t, cloud, "b", "cx33", "web", "prod", "green")
	addServer(t, cloud, "c", "cx33", "web", "staging", "")
	for cluster, want := range map[string]string{
		"": "--cluster with one of prod, staging", "prod": "--cluster with one of blue, green", "blue": "web: 1 server,", "staging": "web: 1 server,",
	} {
		opts := options(cloud, webWith(""))
		opts.Cluster = cluster
		assert.Contains(t, render(t, Run(t.Context(), opts), false), want)
	}
}

func TestRulesAreShownAsTheyWereRead(t *testing.T) {
	report := runOffline(t, `
maxMonthlyCost: 500
imagesForArch: {amd64: ubuntu-24.04}
defaults: {maxSize: 4, serverType: cx33, location: fsn1}
nodeConfigs:
  a: {replace: {fromFallback: false, notReadyFor: never}}
  b: {replace: {fromFallback: false, notReadyFor: never}}
  web:
    maxMonthlyCost: 99.5
    schedule: [{days: Fri-Mon, from: "8:00", minSize: 3}]
    replace: {outdated: true, consolidate: true, maxAge: 720h, notReadyFor: 5m, maxSurge: 2}
    disruption: {paused: true, windows: [{from: "22:00", to: "05:00", timeZone: Europe/Berlin}]}
`)
	assert.Contains(t, render(t, report, false), `
Rules of a, b:
  maxMonthlyCost  none
  schedule        none
  replace         nodes that are asked for, 1 at a time
  disruption      nodes may go at any time
Rules of web:
  maxMonthlyCost  99.50
  schedule        at least 3 Mon,Fri,Sat,Sun from 08:00 to 24:00 (UTC)
  replace         nodes that are not Ready for 5m0s or on a more expensive fallback or out of date or the wrong size for their pods or older than 30 days, 2 at a time
  disruption      paused, so no node goes; without the pause, nodes with pods go only every day from 22:00 to 05:00 on the next day (Europe/Berlin)
All pools together are capped at 500.00 a month.
`)
	rules, err := json.Marshal(report.Pools[2].Rules)
	require.NoError(t, err)
	assert.JSONEq(t, `{
		"maxMonthlyCost": 99.5,
		"schedule": [{"days": ["Mon", "Fri", "Sat", "Sun"], "from": "08:00", "to": "24:00", "timeZone": "UTC", "minSize": 3}],
		"replace": {"fromFallback": true, "outdated": true, "consolidate": true, "notReadyForSeconds": 300, "maxAgeSeconds": 2592000, "maxSurge": 2},
		"disruption": {"paused": true, "windows": [{"days": ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"], "from": "22:00", "to": "05:00", "timeZone": "Europe/Berlin"}]}
	}`, string(rules))
}
