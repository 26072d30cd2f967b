package sim_test

import (
	"strings"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

func selecting(selector string) hcloud.ServerListOpts {
	return hcloud.ServerListOpts{ListOpts: hcloud.ListOpts{LabelSelector: selector}}
}

func TestSelectorsAndSorting(t *testing.T) {
	inProject(t, sim.Options{}, func(t *testing.T, p project) {
		p.add(sim.ServerSpec{Name: "a", Labels: map[string]string{"x/k": "1", "j": ""}})
		p.add(sim.ServerSpec{Name: "b", Labels: map[string]string{"x/k": "2"}, Age: time.Hour})
		c := p.add(sim.ServerSpec{Name: "c", Status: hcloud.ServerStatusOff})
		for selector, want := range map[string]string{
			"": "abc", "x/k=1": "a", "x/k==2": "b", "x/k!=1": "b", "x/k": "ab", "!x/k": "c",
			"x/k in (1, 2)": "ab", "x/k notin (1)": "bc", "x/k in (1,2),!j": "b",
		} {
			assert.Equal(t, want, strings.Join(p.names(selecting(selector)), ""), selector)
		}
		for _, selector := range []string{"k=", "k in (a", "k in ()", "a,,b", "a b", "k=a=b"} {
			_, err := p.api.Server.AllWithOpts(p.ctx, selecting(selector))
			requireRefusal(t, err, 422, "invalid_input")
		}
		assert.Equal(t, []string{"b", "c", "a"}, p.names(hcloud.ServerListOpts{Sort: []string{"created", "name:desc"}}))
		assert.Equal(t, []string{"c"}, p.names(hcloud.ServerListOpts{Status: []hcloud.ServerStatus{"off"}}))

		assert.Empty(t, p.names(selecting("new")))
		p.SetLabels(c.ID, map[string]string{"new": ""})
		assert.Equal(t, []string{"c"}, p.names(selecting("new")))
	})
}

func TestPaging(t *testing.T) {
	inProject(t, sim.Options{}, func(t *testing.T, p project) {
		for range 120 {
			p.add(sim.ServerSpec{})
		}
		for perPage, want := range map[int]int{0: 25, 10: 10, 500: 50} {
			page, _, err := p.api.Server.List(p.ctx, hcloud.ServerListOpts{ListOpts: hcloud.ListOpts{PerPage: perPage}})
			require.NoError(t, err)
			assert.Len(t, page, want)
		}
		p.ResetRequests()
		assert.Len(t, p.listed(), 120)
		assert.Equal(t, 3, p.Counts().Route(sim.ListServers))

		p.Inject(sim.Fault{Route: sim.ListServers, Skip: 1, Count: 1, Omit: 1})
		assert.Len(t, p.listed(), 119)
		assert.Len(t, p.listed(), 120)
	})
}

func TestCatalog(t *testing.T) {
	inProject(t, sim.Options{}, func(t *testing.T, p project) {
		types, err := p.api.ServerType.All(p.ctx)
		require.NoError(t, err)
		assert.Len(t, types, 26)
		cpx11 := types[0]
		require.Equal(t, "cpx11", cpx11.Name)
		for _, l := range cpx11.Locations {
			assert.Equal(t, l.Location.Name != "ash" && l.Location.Name != "hil", l.IsDeprecated() && l.UnavailableAfter().Before(time.Now()))
		}

		s := p.add(sim.ServerSpec{ServerType: "cx23"})
		require.True(t, p.RemoveType("cx23"))
		byName, _, err := p.api.ServerType.GetByName(p.ctx, "cx23")
		require.NoError(t, err)
		assert.Nil(t, byName)
		byID, _, err := p.api.ServerType.GetByID(p.ctx, p.get(s.ID).ServerType.ID)
		require.NoError(t, err)
		assert.Equal(t, hcloud.Price{Net: "0.0088000000", Gross: "0.0104720000"}, byID.Pricings[0].Hourly)

		pricing, _, err := p.api.Pricing.Get(p.ctx)
		require.NoError(t, err)
		assert.Equal(t, "EUR", pricing.Currency)
		assert.Equal(t, "0.0008000000", pricing.PrimaryIPs[0].Pricings[0].Hourly.Net)
	})
}

func TestImages(t *testing.T) {
	inProject(t, sim.Options{}, func(t *testing.T, p project) {
		labels := map[string]string{"os": "talos"}
		older := p.AddImage(sim.Image{Labels: labels, Age: 2 * time.Hour})
		newer := p.AddImage(sim.Image{Labels: labels, Age: time.Hour})
		for _, hidden := range []sim.Image{{}, {Labels: labels, Architecture: "arm"}, {Labels: labels, Status: "creating"}, {Labels: labels, UnavailableAfter: time.Now().Add(time.Hour)}} {
			p.AddImage(hidden)
		}
		images, err := p.api.Image.AllWithOpts(p.ctx, hcloud.ImageListOpts{
			ListOpts: hcloud.ListOpts{LabelSelector: "os=talos"}, Sort: []string{"created:desc"},
			Type: []hcloud.ImageType{"snapshot"}, Status: []hcloud.ImageStatus{"available"}, Architecture: []hcloud.Architecture{"x86"},
		})
		require.NoError(t, err)
		require.Len(t, images, 2)
		assert.Equal(t, []int64{newer, older}, []int64{images[0].ID, images[1].ID})

		deprecated := p.AddImage(sim.Image{Name: "debian-11", UnavailableAfter: time.Now().Add(time.Hour)})
		found, _, err := p.api.Image.GetForArchitecture(p.ctx, "debian-11", "x86")
		require.NoError(t, err)
		assert.Equal(t, deprecated, found.ID)
		p.RemoveResource(deprecated)
		found, _, err = p.api.Image.GetByID(p.ctx, deprecated)
		require.NoError(t, err)
		assert.Nil(t, found)
	})
}

func TestBadSetUpIsAnError(t *testing.T) {
	cloud := sim.New(sim.Options{})
	for want, spec := range map[string]sim.Network{
		`ParsePrefix("ten")`:               {IPRange: "ten"},
		`"10.1.0.0/24" is not a free part`: {Subnets: []string{"10.1.0.0/24"}},
		`"10.0.1.0/24" is not a free part`: {Subnets: []string{"10.0.0.0/23", "10.0.1.0/24"}},
	} {
		_, err := cloud.AddNetwork(spec)
		require.ErrorContains(t, err, want)
	}
	for want, spec := range map[string]sim.ServerSpec{
		"field 'name'":              {Name: "a_b"},
		"server type not found":     {ServerType: "none"},
		"location not found":        {Location: "none"},
		"unknown network":           {Network: 7},
		"placement group not found": {PlacementGroup: 7},
	} {
		_, err := cloud.AddServer(spec)
		require.ErrorContains(t, err, want)
	}
}
