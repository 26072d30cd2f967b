package serve

import (
	"slices"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// samplePools serve `--simulate` when it is given no configuration at all.
var samplePools = []string{"0:10:cx23:fsn1:amd64", "0:10:cax11:fsn1:arm64"}

// simulated points the settings at a simulated project.
func simulated(settings Settings) Settings {
	src := SimulatedSource(config.Source{Nodes: settings.Nodes, Getenv: settings.Getenv})
	settings.Nodes, settings.Getenv = src.Nodes, src.Getenv
	cloud := sim.New(sim.Options{})
	if err := Furnish(cloud, config.Load(src)); err != nil {
		settings.Log.Error(err, "Cannot simulate the private network")
	}
	settings.Transport = cloud
	settings.Log.Info("Simulating Hetzner Cloud: no server is real, and none will join a cluster")
	return settings
}

// SimulatedSource puts the simulator's token and endpoint in place of the user's, which are never read.
func SimulatedSource(src config.Source) config.Source {
	overrides := config.Flags{config.EnvToken: sim.Token, config.EnvTokenFile: "", config.EnvEndpoint: sim.Endpoint}
	if src.Getenv("HCLOUD_CLUSTER_CONFIG")+src.Getenv("HCLOUD_CLUSTER_CONFIG_FILE")+src.Getenv("HCLOUD_CLOUD_INIT") == "" {
		overrides["HCLOUD_CLOUD_INIT"] = "#cloud-config\nruncmd: [date]\n"
		if src.Getenv("HCLOUD_IMAGE") == "" {
			overrides["HCLOUD_IMAGE"] = "ubuntu-24.04"
		}
		if len(src.Nodes) == 0 {
			src.Nodes = samplePools
		}
	}
	src.Getenv = overrides.Over(src.Getenv)
	return src
}

// Furnish adds what the configuration names, so that a real one can be tried as it is.
func Furnish(cloud *sim.Cloud, cfg *model.Config) error {
	firewalls, keys := []string{cfg.Firewall}, []string{cfg.SSHKey}
	var placementGroups, subnets []string
	images := map[model.Arch][]string{}
	for _, pool := range cfg.Pools {
		firewalls = append(firewalls, pool.Firewalls...)
		placementGroups, keys = append(append(placementGroups, pool.PlacementGroup), pool.PlacementGroups...), append(keys, pool.SSHKeys...)
		if set, err := labels.ConvertSelectorToLabelsMap(pool.PrimaryIPs); err == nil && pool.PrimaryIPs != "" {
			for range min(pool.MaxSize, 100) {
				cloud.AddPrimaryIP(sim.PrimaryIP{Location: pool.Offerings[0].Location, Labels: set})
			}
		}
		if pool.Subnet.IsValid() {
			subnets = append(subnets, pool.Subnet.String())
		}
		for arch, ref := range pool.Images {
			images[arch] = append(images[arch], ref)
		}
	}
	for _, name := range distinct(firewalls) {
		cloud.AddFirewall(name)
	}
	for _, name := range distinct(placementGroups) {
		cloud.AddPlacementGroup(name)
	}
	for arch, refs := range images {
		for _, ref := range distinct(refs) {
			cloud.AddImage(imageFor(ref, arch))
		}
	}
	for _, name := range distinct(keys) {
		cloud.AddSSHKey(name)
	}
	if cfg.Network == "" {
		return nil
	}
	id, _ := strconv.ParseInt(cfg.Network, 10, 64)
	_, err := cloud.AddNetwork(sim.Network{ID: id, Name: cfg.Network, IPRange: "10.0.0.0/8", Subnets: distinct(subnets)})
	return err
}

// imageFor describes an image that an id, a selector of key=value pairs or a name finds.
func imageFor(ref string, arch model.Arch) sim.Image {
	image := sim.Image{Architecture: hcloud.ArchitectureX86}
	if arch == model.ARM64 {
		image.Architecture = hcloud.ArchitectureARM
	}
	if id, err := strconv.ParseInt(ref, 10, 64); err == nil {
		image.ID = id
	} else if set, err := labels.ConvertSelectorToLabelsMap(ref); err == nil {
		image.Labels = set
	} else {
		image.Name = ref
	}
	return image
}

func distinct(names []string) []string {
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}
