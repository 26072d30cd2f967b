package sim_test

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

func TestCreateRefusals(t *testing.T) {
	inProject(t, sim.Options{}, func(t *testing.T, p project) {
		type opts = hcloud.ServerCreateOpts
		image := func(spec sim.Image) change {
			return func(o *opts) { o.Image = &hcloud.Image{ID: p.AddImage(spec)} }
		}
		label := func(key, value string) change { return func(o *opts) { o.Labels = map[string]string{key: value} } }
		firewalls := func(n int) change {
			return func(o *opts) {
				for range n {
					o.Firewalls = append(o.Firewalls, &hcloud.ServerCreateFirewall{Firewall: hcloud.Firewall{ID: p.AddFirewall("wall")}})
				}
			}
		}
		net := func() change { return on(p.network(sim.Network{})) }
		group := p.AddPlacementGroup("full")
		for i := range 10 {
			p.add(sim.ServerSpec{Name: fmt.Sprint("taken-", i), PlacementGroup: group})
		}
		require.True(t, p.Retire("cx33", "fsn1"))
		p.SetLocationDisabled("hel1", true)

		for want, changes := range map[string][][]change{
			"422 invalid_input": {
				{func(o *opts) { o.Name = "under_score" }},
				{func(o *opts) { o.Name = strings.Repeat("a", 64) }},
				{func(o *opts) { o.UserData = strings.Repeat("a", 32769) }},
				{func(o *opts) { o.Image.Name = "ubuntu-20.04" }},
				{label("a b", "c")}, {label("a", "-c")}, {label("hetzner.cloud/a", "")},
				{in("ash")}, {ofType("cpx11")}, {ofType("cx33")},
				{image(sim.Image{Architecture: "arm"})}, {image(sim.Image{DiskSize: 80})}, {image(sim.Image{Status: "creating"})},
			},
			"404 not_found": {
				{ofType("cx22")}, {in("moon")}, {on(&hcloud.Network{ID: 7})},
				{func(o *opts) { o.SSHKeys = []*hcloud.SSHKey{{Name: "sent as id 0"}} }},
				{func(o *opts) { o.PlacementGroup = &hcloud.PlacementGroup{ID: 7} }},
			},
			"404 firewall_not_found":                   {{func(o *opts) { o.Firewalls = []*hcloud.ServerCreateFirewall{{}} }}},
			"409 uniqueness_error":                     {{func(o *opts) { o.Name = "taken-0" }}},
			"403 resource_limit_exceeded":              {{firewalls(6)}, {net(), net(), net(), net()}},
			"412 resource_unavailable":                 {{in("hel1")}},
			"422 private_net_only_server":              {{private, net(), firewalls(1)}},
			"422 no_subnet_available":                  {{on(p.network(sim.Network{Zone: "us-east"}))}},
			"422 placement_group_member_limit_reached": {{func(o *opts) { o.PlacementGroup = &hcloud.PlacementGroup{ID: group} }}},
			"500 server_error":                         {{on(&hcloud.Network{})}},
		} {
			for i, c := range changes {
				var refusal hcloud.Error
				require.ErrorAs(t, p.try("a", c...), &refusal, "%s, case %d", want, i)
				assert.Equal(t, want, fmt.Sprint(refusal.Response().StatusCode, " ", refusal.Code), "case %d", i)
			}
		}
		assert.Len(t, p.Created(), 10)

		p.create(strings.Repeat("a", 63), firewalls(5), net(), net(), net(), label("a.b/c", ""), func(o *opts) { o.UserData = strings.Repeat("a", 32768) })
		p.create("b", ofType("cx33"), in("nbg1"))
	})
}

func TestQuotas(t *testing.T) {
	for _, tt := range []struct {
		quota sim.Quota
		limit int
		// Two servers of this type fit. A server that escapes is not covered.
		serverType string
		escape     change
	}{
		{sim.ServerQuota, 2, "cx23", nil},
		{sim.SharedCoreQuota, 5, "cx23", ofType("ccx13")},
		{sim.DedicatedCoreQuota, 4, "ccx13", ofType("cx23")},
		{sim.PrimaryIPQuota, 4, "cx23", private},
	} {
		inProject(t, sim.Options{}, func(t *testing.T, p project) {
			p.SetQuota(tt.quota, tt.limit)
			p.add(sim.ServerSpec{ServerType: tt.serverType})
			second := p.create("b", ofType(tt.serverType))
			resp := requireRefusal(t, p.try("c", ofType(tt.serverType)), 403, "resource_limit_exceeded")
			body, err := io.ReadAll(resp.Body)
			require.NoError(t, err)
			assert.Contains(t, string(body), `"limits":[{"name":"`+tt.quota)
			if tt.escape != nil {
				p.create("d", tt.escape)
			}
			require.NoError(t, p.delete(second.Server))
			p.create("e", ofType(tt.serverType))
		})
	}
}

func TestEveryFormOfStockOut(t *testing.T) {
	for form, want := range map[sim.StockOutForm]string{
		sim.StockOutRefused: "resource_unavailable", sim.StockOutPlacementError: "placement_error",
		sim.StockOutFailsCreate: "create_server", sim.StockOutFailsStart: "start_server",
	} {
		inProject(t, quirky(sim.Quirks{StockOut: form}), func(t *testing.T, p project) {
			p.SetStock("cx23", "fsn1", 1)
			p.create("last")
			p.create("elsewhere", in("nbg1"))
			result, _, err := p.api.Server.Create(p.ctx, order("over"))
			p.SetStock("cx23", "fsn1", sim.Unlimited)
			p.create("back")
			time.Sleep(time.Minute)
			if err != nil {
				assert.True(t, hcloud.IsError(err, hcloud.ErrorCode(want)), "%v", err)
			} else {
				assert.Equal(t, "resource_unavailable", p.outcomes(result)[want])
			}
			for _, s := range p.Servers() {
				assert.Equal(t, s.Name != "over", s.Healthy(), s.Name)
			}
		})
	}
}

func TestAvailableIsOnlyAHintUnlessTheQuirkSaysSo(t *testing.T) {
	for _, refuses := range []bool{false, true} {
		inProject(t, quirky(sim.Quirks{UnavailableRefuses: refuses}), func(t *testing.T, p project) {
			available := func() bool {
				serverType, _, err := p.api.ServerType.GetByName(p.ctx, "cx23")
				require.NoError(t, err)
				return serverType.Locations[0].Available
			}
			assert.True(t, available())
			require.True(t, p.SetAvailable("cx23", "fsn1", false))
			assert.False(t, available())
			assert.Equal(t, refuses, p.try("a") != nil)
			assert.False(t, p.SetAvailable("cx23", "ash", false))
		})
	}
}
