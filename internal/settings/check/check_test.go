package check

import (
	"bytes"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/catalog"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

const webPool = `
imagesForArch: {amd64: ubuntu-24.04, arm64: os=talos}
nodeConfigs:
  web: {minSize: 1, maxSize: 4, serverType: cx33, location: fsn1, fallbacks: [{serverType: cax21}]}
`

// options points a check at cloud. Pairs of names and values add to the variables.
func options(cloud *sim.Cloud, clusterConfig string, pairs ...string) Options {
	env := map[string]string{"HCLOUD_ENDPOINT": sim.Endpoint, "HCLOUD_TOKEN": sim.Token, "HCLOUD_CLUSTER_CONFIG": clusterConfig}
	for i := 0; i < len(pairs); i += 2 {
		env[pairs[i]] = pairs[i+1]
	}
	return Options{Source: config.Source{Getenv: func(name string) string { return env[name] }}, Transport: cloud}
}

func project() (cloud *sim.Cloud, snapshot int64) {
	cloud = sim.New(sim.Options{})
	return cloud, cloud.AddImage(sim.Image{Architecture: hcloud.ArchitectureARM, Labels: map[string]string{"os": "talos"}})
}

func withCode(r Report, code model.Code) (found model.Findings) {
	for _, f := range r.Findings {
		if f.Code == code {
			found = append(found, f)
		}
	}
	return found
}

func render(t *testing.T, r Report, coloured bool) string {
	t.Helper()
	var out bytes.Buffer
	require.NoError(t, r.WriteText(&out, coloured))
	return out.String()
}

func TestOnlineShowsImageStockAndCost(t *testing.T) {
	cloud, snapshot := project()
	require.True(t, cloud.SetAvailable("cx33", "fsn1", false))

	report := Run(t.Context(), options(cloud, webPool))

	require.False(t, report.Failed(), report.Findings)
	assert.True(t, report.Online)
	pool := report.Pools[0]
	assert.Equal(t, &Price{Hourly: 0.0144, Monthly: 8.99, MonthlyAtMin: 8.99, MonthlyAtMax: 35.96}, pool.Price)
	assert.False(t, *pool.InStock)
	assert.True(t, *pool.Fallbacks[0].InStock)
	assert.Equal(t, snapshot, pool.Fallbacks[0].ResolvedImage.ID)
	page := render(t, report, false)
	assert.Regexp(t, `web +ok +1-4 +cx33 +fsn1 +no +8.99 +8.99 +35.96 +ubuntu-24.04 \(id \d+\)`, page)
	assert.Regexp(t, `fallback +cax21 +fsn1 +yes +10.99 +10.99 +43.96 +os=talos \(id \d+`, page)
	assert.Contains(t, page, "net EUR a month. The pools that can buy cost 8.99 at their minimum sizes, and 43.96 in the worst case")
	assert.Zero(t, cloud.Counts().Where(func(o sim.Outcome) bool { return o.Route.Writes() }))

	private := Run(t.Context(), options(cloud, webPool, "HCLOUD_PUBLIC_IPV4", "no"))
	assert.InDelta(t, 8.49, private.Pools[0].Price.Monthly, 1e-9)
}

func TestOnlineReportsEachMissOnceWithASuggestion(t *testing.T) {
	cloud, _ := project()
	cloud.AddFirewall("ingress")
	cloud.AddSSHKey("admin")
	report := Run(t.Context(), options(cloud, `
defaults: {maxSize: 1, serverType: cx23, location: fsn1, imagesForArch: {amd64: ubuntu-24.04}}
nodeConfigs:
  good: {}
  type: {serverType: ccx133}
  place: {location: fns1}
  image: {imagesForArch: {amd64: ubuntu-2404}}
  wall: {firewalls: [ingres], fallbacks: [{serverType: cpx22}]}
  arm: {serverType: cax11}
  half: {maxSize: many}
`, "HCLOUD_SSH_KEY", "admn"))

	require.Len(t, report.Pools, 1)
	assert.Equal(t, "good", report.Pools[0].Name)
	messages := map[string][]string{}
	for _, f := range report.Findings {
		if f.Severity == model.Error {
			messages[f.Pool] = append(messages[f.Pool], f.Message)
		}
	}
	for pool, want := range map[string]string{
		"type": `mean "ccx13"`, "place": `mean "fsn1"`, "image": `mean "ubuntu-24.04"`, "wall": `mean "ingress"`,
		"": `mean "admin"`, "arm": "arm64", "half": `"many"`,
	} {
		require.Len(t, messages[pool], 1, pool)
		assert.Contains(t, messages[pool][0], want)
	}
}

func TestOnlineRefusesALocationOutsideTheNetwork(t *testing.T) {
	cloud, _ := project()
	_, err := cloud.AddNetwork(sim.Network{Name: "us", Zone: "us-east"})
	require.NoError(t, err)
	report := Run(t.Context(), options(cloud, webPool, "HCLOUD_NETWORK", "us"))
	assert.True(t, report.Failed())
	assert.Len(t, withCode(report, catalog.NetworkZoneDiffer), 1)
}

func TestAPIFailuresEndTheCheckWithTheirCause(t *testing.T) {
	for name, tc := range map[string]struct {
		spoil func(*sim.Cloud)
		want  string
	}{
		"revoked token": {func(c *sim.Cloud) { c.SetRevoked(true) }, "refuses the token"},
		"down":          {func(c *sim.Cloud) { c.SetDown(true) }, "list server types"},
		"silent":        {func(c *sim.Cloud) { c.Inject(sim.Fault{Hang: sim.Forever}) }, "did not answer in time"},
		"midway":        {func(c *sim.Cloud) { c.Inject(sim.Fault{Route: sim.ListImages, Refusal: sim.ServerError}) }, "look up image"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				cloud, _ := project()
				tc.spoil(cloud)
				start := time.Now()

				report := Run(t.Context(), options(cloud, webPool))

				assert.LessOrEqual(t, time.Since(start), deadline)
				assert.True(t, report.Failed())
				assert.False(t, report.Online)
				require.Len(t, withCode(report, APIFailed), 1)
				assert.Contains(t, withCode(report, APIFailed)[0].Message, tc.want)
				assert.NotContains(t, render(t, report, false), sim.Token[:16])
			})
		})
	}
}

func TestTokenIsTriedWithNoPools(t *testing.T) {
	cloud, _ := project()
	cloud.SetRevoked(true)
	assert.True(t, Run(t.Context(), options(cloud, "{}")).Failed())
}

func TestMissingPriceListIsOnlyAWarning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud, _ := project()
		cloud.Inject(sim.Fault{Route: sim.GetPricing, Refusal: sim.ServerError})
		report := Run(t.Context(), options(cloud, webPool))
		assert.False(t, report.Failed())
		assert.Len(t, withCode(report, APIFailed), 1)
		assert.Nil(t, report.Pools[0].Price)
		assert.NotNil(t, report.Pools[0].ResolvedImage)
	})
}

func TestNoRequestLeaves(t *testing.T) {
	cloud, _ := project()
	offline := options(cloud, webPool, "HCLOUD_TOKEN", "", "HCLOUD_TOKEN_FILE", "/not/mounted")
	offline.Offline = true
	assert.False(t, Run(t.Context(), offline).Failed())
	assert.Len(t, withCode(Run(t.Context(), options(cloud, webPool, "HCLOUD_TOKEN", "")), TokenMissing), 1)
	assert.True(t, Run(t.Context(), options(cloud, webPool, "HCLOUD_ENDPOINT", "localhost:8080")).Failed())
	assert.Zero(t, cloud.Counts().Total())
}

func TestUnreadableTokenFileIsReportedOnce(t *testing.T) {
	cloud, _ := project()
	report := Run(t.Context(), options(cloud, "{}", "HCLOUD_TOKEN", "", "HCLOUD_TOKEN_FILE", "/not/mounted"))
	require.Len(t, report.Findings, 1)
	assert.Contains(t, report.Findings[0].Message, "/not/mounted")
}

func runOffline(t *testing.T, clusterConfig string, nodes ...string) Report {
	t.Helper()
	opts := options(nil, clusterConfig)
	opts.Offline, opts.Source.Nodes = true, nodes
	return Run(t.Context(), opts)
}

func TestJSONHasNoNulls(t *testing.T) {
	for _, report := range []Report{runOffline(t, "{}"), runOffline(t, webPool), runOffline(t, "[")} {
		var out bytes.Buffer
		require.NoError(t, report.WriteJSON(&out))
		assert.NotContains(t, out.String(), "null")
		assert.Contains(t, out.String(), `"pools": [`)
	}
}

func TestTextKeepsUsersTextInert(t *testing.T) {
	report := runOffline(t, `{"imagesForArch": {"amd64": "a\u001b[2J\tb\nc\u202e"}, "defaults": {"x\u0007": 1}}`,
		"0:1:cx23:fsn1:web", "0:1:cx23:fsn1:\x1b]0;x")
	page := render(t, report, false)
	assert.Contains(t, page, `a\x1b[2J\tb\nc\u202e`)
	assert.NotRegexp(t, "[\x1b\a\t\u202e]", page)
	assert.Contains(t, render(t, report, true), "\x1b[1;31merror\x1b[0m")
}

func TestAPoolsStateIsWhatTheProviderWillDo(t *testing.T) {
	const defaults = "defaults: {minSize: 1, maxSize: 2, location: fsn1, imagesForArch: {amd64: ubuntu-24.04}}\n"
	for name, tc := range map[string]struct {
		pool  string
		env   []string
		table string
		cost  *Cost
	}{
		"one type is retired":       {pool: "serverTypes: [cx23, cx33]", table: `web +partial +1-2 +cx23 .*skipped\n +or +cx33 .*\)\n`, cost: &Cost{8.99, 17.98}},
		"only the fallback is left": {pool: "serverType: cx23, fallbacks: [{serverType: cx33}]", table: `web +partial +1-2 +cx23 .*skipped\n +fallback +cx33`, cost: &Cost{8.99, 17.98}},
		"a fallback is not sold":    {pool: "serverType: cx33, fallbacks: [{location: ash}]", table: `web +partial .*\n +fallback +cx33 +ash .*skipped`, cost: &Cost{8.99, 17.98}},
		"every type is retired":     {pool: "serverType: cx23", table: `web +error`, cost: &Cost{}},
		"a setting is wrong":        {pool: "serverTypes: [cx33, cx43], maxSize: many", table: `web +error`, cost: &Cost{}},
		"no address is free":        {pool: "serverType: cx33, primaryIPs: role=egress", table: `web +error`, cost: &Cost{}},
		"the user data is wrong":    {pool: `serverType: cx33, cloudInit: "#cloud-config\nruncmd: ["`, table: `web +limited`, cost: &Cost{8.99, 17.98}},
		"every pool lacks its key":  {pool: "serverType: cx33", env: []string{"HCLOUD_SSH_KEY", "gone"}, table: `web +error`, cost: &Cost{}},
		"the provider cannot start": {pool: "serverType: cx33", env: []string{"HCLOUD_PUBLIC_IPV4", "perhaps"}, table: `web +error`},
	} {
		t.Run(name, func(t *testing.T) {
			cloud, _ := project()
			require.True(t, cloud.AnnounceEnd("cx23", time.Now().Add(-time.Hour)))
			report := Run(t.Context(), options(cloud, defaults+"nodeConfigs: {web: {"+tc.pool+"}}", tc.env...))
			assert.Regexp(t, tc.table, render(t, report, false))
			assert.Equal(t, tc.cost, report.Cost)
		})
	}
}
