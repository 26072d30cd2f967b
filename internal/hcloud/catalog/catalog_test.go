package catalog_test

import (
	"fmt"
	"net"
	"net/netip"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/catalog"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// project is a simulated project, and a pool to resolve in it.
type project struct {
	*sim.Cloud
	*catalog.Catalog
	cfg      model.Config
	pool     model.Pool
	offering model.Offering
}

func inProject(t *testing.T, name string, test func(*testing.T, *project)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			cloud := sim.New(sim.Options{ReadLatency: time.Millisecond})
			test(t, &project{
				Cloud: cloud, Catalog: catalog.New(api.New(sim.Token, sim.Endpoint, 0.2, cloud)),
				pool:     model.Pool{PublicIPv4: true, Name: "web", Images: map[model.Arch]string{model.AMD64: "ubuntu-24.04"}},
				offering: model.Offering{ServerType: "cx23", Location: "fsn1"},
			})
		})
	})
}

// resolve expects exactly the given findings, each as severity and code.
func (p *project) resolve(t *testing.T, want ...string) catalog.Plan {
	t.Helper()
	plan, err := p.Resolve(t.Context(), &p.cfg, p.pool, p.offering)
	require.NoError(t, err)
	var got []string
	for _, f := range plan.Findings {
		got = append(got, fmt.Sprintf("%s %s", f.Severity, f.Code))
	}
	require.Equal(t, want, got)
	return plan
}

func (p *project) useNetwork(t *testing.T, spec sim.Network) int64 {
	t.Helper()
	spec.Name, p.cfg.Network = "net", "net"
	id, err := p.AddNetwork(spec)
	require.NoError(t, err)
	return id
}

const notFound = "error resource-not-found"

func TestResourcesByNameAndID(t *testing.T) {
	inProject(t, "all kinds", func(t *testing.T, p *project) {
		network, key, group, firewall := p.useNetwork(t, sim.Network{}), p.AddSSHKey("key"), p.AddPlacementGroup("spread"), p.AddFirewall("wall")
		p.cfg.SSHKey, p.cfg.Firewall, p.pool.PlacementGroup = fmt.Sprint(key), "wall", "spread"
		p.pool.Firewalls = []string{fmt.Sprint(firewall)}
		p.offering = model.Offering{ServerType: "114", Location: "1"}
		plan := p.resolve(t)
		assert.Equal(t, []int64{network, key, group, firewall}, plan.IDs()[1:])
		assert.Equal(t, "cx23", plan.Type.Name)
		assert.Equal(t, "fsn1", plan.Location)
		assert.Equal(t, model.NetworkFlow, plan.Flow())
	})
}

func TestImageByIDNameAndSelector(t *testing.T) {
	for ref, want := range map[string]int64{"9001": 9001, "custom": 9005, "role=node": 9002, "role": 9002} {
		inProject(t, ref, func(t *testing.T, p *project) {
			labels := map[string]string{"role": "node"}
			p.AddImage(sim.Image{ID: 9001, Labels: labels, Age: 2 * time.Hour})
			p.AddImage(sim.Image{ID: 9002, Labels: labels, Age: time.Hour})
			p.AddImage(sim.Image{ID: 9003, Labels: labels, Architecture: hcloud.ArchitectureARM})
			p.AddImage(sim.Image{ID: 9004, Labels: labels, Status: hcloud.ImageStatusCreating})
			p.AddImage(sim.Image{ID: 9005, Name: "custom"})
			p.pool.Images[model.AMD64] = ref
			assert.Equal(t, want, p.resolve(t).Image.ID)
		})
	}
}

func TestFindings(t *testing.T) {
	// The clock of a bubble starts on 2000-01-01.
	past, future := time.Date(1999, 6, 1, 0, 0, 0, 0, time.UTC), time.Date(2000, 6, 1, 0, 0, 0, 0, time.UTC)
	image := func(spec sim.Image) func(*project) {
		return func(p *project) { p.pool.Images[model.AMD64] = fmt.Sprint(p.AddImage(spec)) }
	}
	for name, tc := range map[string]struct {
		arrange       func(*project)
		want, mention string
	}{
		"unknown type":   {func(p *project) { p.offering.ServerType = "cx233" }, "error server-type-unknown", "cx233"},
		"not sold there": {func(p *project) { p.offering.Location = "ash" }, "error location-invalid", "fsn1"},
		"type ends":      {func(p *project) { p.AnnounceEnd("cx23", future) }, "warning deprecated", "2000-06-01"},
		"type has ended": {func(p *project) { p.AnnounceEnd("cx23", past) }, "error location-invalid", "1999-06-01"},
		"ended all over": {func(p *project) { p.AnnounceEnd("cx23", past) }, "error location-invalid", "; it is no longer sold anywhere"},
		"ended, and never there": {func(p *project) {
			p.AnnounceEnd("cx23", past)
			p.offering.Location = "ash"
		}, "error location-invalid", "; it is no longer sold anywhere"},
		"no Arm image":    {func(p *project) { p.offering.ServerType = "cax11" }, "error image-missing", "arm64"},
		"image typo":      {func(p *project) { p.pool.Images[model.AMD64] = "ubuntu-2404" }, "error image-not-found", "ubuntu-24.04"},
		"no snapshot":     {func(p *project) { p.pool.Images[model.AMD64] = "role=node" }, "error image-not-found", "role=node"},
		"image ends":      {image(sim.Image{Name: "old", UnavailableAfter: future}), "warning deprecated", "2000-06-01"},
		"image has ended": {image(sim.Image{Name: "old", UnavailableAfter: past}), "error image-unsuitable", "1999-06-01"},
		"image for Arm":   {image(sim.Image{Architecture: hcloud.ArchitectureARM}), "error image-unsuitable", "arm"},
		"image too large": {image(sim.Image{DiskSize: 80}), "warning image-unsuitable", "80 GB"},
		"pool's firewall": {func(p *project) {
			p.pool.Firewalls, p.cfg.AllowMissing = []string{"wall"}, []model.Resource{model.Firewall}
		}, notFound, "nodeConfigs.web.firewalls"},
	} {
		inProject(t, name, func(t *testing.T, p *project) {
			tc.arrange(p)
			assert.Contains(t, p.resolve(t, tc.want).Findings[0].Message, tc.mention)
		})
	}
	inProject(t, "network", func(t *testing.T, p *project) {
		p.useNetwork(t, sim.Network{Zone: "us-east"})
		p.pool.Subnet = netip.MustParsePrefix("10.0.9.0/24")
		p.resolve(t, "error subnet-not-found", "error network-zone-mismatch")
	})
}

func TestMisses(t *testing.T) {
	inProject(t, "last 30 seconds", func(t *testing.T, p *project) {
		p.cfg.SSHKey = "key"
		p.resolve(t, notFound)
		p.AddSSHKey("key")
		time.Sleep(29 * time.Second)
		p.resolve(t, notFound)
		time.Sleep(time.Second)
		assert.Equal(t, "key", p.resolve(t).SSHKeys[0].Name)
	})
	inProject(t, "are allowed only for what was never there", func(t *testing.T, p *project) {
		p.cfg = model.Config{Firewall: "wall", AllowMissing: []model.Resource{model.SSHKey}}
		p.resolve(t, notFound)
		p.cfg.AllowMissing = []model.Resource{model.Firewall}
		require.NoError(t, p.resolve(t, "warning resource-not-found").Err())
		id := p.AddFirewall("wall")
		p.Forget()
		p.resolve(t)
		p.RemoveResource(id)
		p.Forget()
		require.ErrorContains(t, p.resolve(t, notFound).Err(), "HCLOUD_FIREWALL")
	})
	inProject(t, "do not come of a failed request", func(t *testing.T, p *project) {
		p.AddFirewall("wall")
		p.cfg = model.Config{Firewall: "wall", AllowMissing: []model.Resource{model.Firewall}}
		p.Inject(sim.Fault{Route: sim.ListFirewalls, Refusal: sim.Forbidden})
		_, err := p.Resolve(t.Context(), &p.cfg, p.pool, p.offering)
		assert.True(t, hcloud.IsError(err, hcloud.ErrorCodeForbidden), err)
		p.Heal()
		assert.Len(t, p.resolve(t).Firewalls, 1)
	})
}

func TestFetchesAreShared(t *testing.T) {
	inProject(t, "ten callers", func(t *testing.T, p *project) {
		var callers sync.WaitGroup
		for range 10 {
			callers.Go(func() {
				_, err := p.Resolve(t.Context(), &p.cfg, p.pool, p.offering)
				assert.NoError(t, err)
			})
		}
		callers.Wait()
		counts := func() []int { return []int{p.Counts().Route(sim.ListServerTypes), p.Counts().Route(sim.ListImages)} }
		assert.Equal(t, []int{1, 1}, counts())
		time.Sleep(10 * time.Second)
		p.resolve(t)
		assert.Equal(t, []int{1, 2}, counts())
		time.Sleep(time.Hour)
		p.resolve(t)
		assert.Equal(t, []int{2, 3}, counts())
	})
}

func TestRoom(t *testing.T) {
	// The gateway is in the first subnet, and two servers are in the last.
	two := []string{"10.0.0.0/29", "10.0.1.0/29"}
	for name, tc := range map[string]struct {
		subnets      []string
		use          string
		enough, want int
	}{
		"only subnet":        {two[:1], "", 9, 3},
		"any subnet":         {two, "", 9, 100},
		"subnet in use":      {two, two[1], 9, 4},
		"empty subnet":       {two, two[0], 9, 5},
		"estimate is enough": {two, two[0], 3, 3},
	} {
		inProject(t, name, func(t *testing.T, p *project) {
			network := p.useNetwork(t, sim.Network{Subnets: tc.subnets})
			for range 2 {
				_, err := p.AddServer(sim.ServerSpec{Network: network})
				require.NoError(t, err)
			}
			if tc.use != "" {
				p.pool.Subnet = netip.MustParsePrefix(tc.use)
			}
			room, err := p.Room(t.Context(), p.resolve(t), tc.enough)
			require.NoError(t, err)
			assert.Equal(t, catalog.Room{Network: 98, Subnet: tc.want}, room)
		})
	}
}

func TestStrayUserDataIsNeverQuoted(t *testing.T) {
	for _, line := range []string{"K3S_TOKEN=hunter2", "password: hunter2", "kubeadm join --token hunter2", "export token=hunter2"} {
		inProject(t, line, func(t *testing.T, p *project) {
			p.cfg = model.Config{Network: line, Firewall: line, SSHKey: line}
			p.pool.Images[model.AMD64], p.pool.PlacementGroup, p.pool.Firewalls = line, line, []string{line}
			plan := p.resolve(t, "error image-not-found", notFound, notFound, notFound, notFound, notFound)
			assert.NotContains(t, plan.Err().Error(), "hunter2")

			for noun, route := range map[string]sim.Route{"image": sim.ListImages, "network": sim.ListNetworks} {
				p.Forget()
				p.Inject(sim.Fault{Route: route, Drop: true})
				_, err := p.Resolve(t.Context(), &p.cfg, p.pool, p.offering)
				require.ErrorContains(t, err, "look up "+noun)
				assert.NotContains(t, err.Error(), "hunter2")
				p.Heal()
			}
		})
	}
}

func TestDescribeType(t *testing.T) {
	assert.Nil(t, catalog.DescribeType(nil))
	assert.Equal(t, &model.ServerType{
		Name: "cax11", Arch: "arm64", CPUType: "shared", Cores: 2, MemoryGB: 4, DiskGB: 40,
		Prices: map[string]model.Price{"fsn1": {Hourly: 9600, Monthly: 5_990_000}},
	}, catalog.DescribeType(&hcloud.ServerType{
		Name: "cax11", Architecture: "arm", CPUType: "shared", Cores: 2, Memory: 4, Disk: 40,
		Pricings: []hcloud.ServerTypeLocationPricing{
			{Location: &hcloud.Location{Name: "fsn1"}, Hourly: hcloud.Price{Net: "0.0096000000"}, Monthly: hcloud.Price{Net: "5.99"}},
			{Location: &hcloud.Location{Name: "hel1"}},
		},
	}))
}

func TestDescribeServer(t *testing.T) {
	assert.Equal(t, model.Server{ID: 7}, catalog.DescribeServer(&hcloud.Server{ID: 7}))
	assert.Equal(t, model.Server{
		ID: 7, Name: "web-1", Status: model.Off, CreatedAt: time.Unix(1, 0), Offering: model.Offering{ServerType: "cx23", Location: "fsn1"},
		Pool: "web", Cluster: "c", Hash: "h", Flow: model.SubnetFlow,
		IPv4: netip.MustParseAddr("192.0.2.1"), PrivateIP: netip.MustParseAddr("10.0.0.2"), Firewalls: []int64{3},
	}, catalog.DescribeServer(&hcloud.Server{
		ID: 7, Name: "web-1", Status: "off", Created: time.Unix(1, 0), ServerType: &hcloud.ServerType{Name: "cx23"}, Location: &hcloud.Location{Name: "fsn1"},
		Labels: map[string]string{
			"hcloud/node-group": "web", "hcloud-autoscaler/cluster": "c", "hcloud-autoscaler/config-hash": "h", "hcloud-autoscaler/launch": "subnet",
		},
		PublicNet: hcloud.ServerPublicNet{
			IPv4:      hcloud.ServerPublicNetIPv4{IP: net.ParseIP("192.0.2.1")},
			Firewalls: []*hcloud.ServerFirewallStatus{{Firewall: hcloud.Firewall{ID: 3}}},
		},
		PrivateNet: []hcloud.ServerPrivateNet{{IP: net.ParseIP("10.0.0.2")}},
	}))
}
