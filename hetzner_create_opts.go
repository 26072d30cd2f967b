package hetzner

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/catalog"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/config"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/launch"
)

// newName returns <pool>-<hex>, which installers match. ok is false if a very
// long pool name leaves so few digits that no free name turns up.
func (m *manager) newName(spec config.Pool) (name string, ok bool) {
	for range 64 {
		var random [8]byte
		_, _ = rand.Read(random[:]) // It never fails.
		name = spec.Name + "-" + hex.EncodeToString(random[:])[:spec.SuffixLength()]
		if m.servers.named(name) == nil && m.reported[aliasPrefix+name] == nil {
			return name, true
		}
	}
	return "", false
}

func flowOf(plan catalog.Plan) launch.Flow {
	switch {
	case plan.Subnet != nil:
		return launch.Subnet
	case plan.Network != nil:
		return launch.Network
	}
	return launch.Plain
}

// createOpts is the create of one server of the batch.
func (b *batch) createOpts(name string, plan catalog.Plan) hcloud.ServerCreateOpts {
	flow := flowOf(plan)
	labels := map[string]string{}
	maps.Copy(labels, b.spec.ServerLabels)
	labels[config.PoolLabel] = b.spec.Name
	labels[config.LaunchLabel] = string(flow)
	labels[config.HashLabel] = b.hash
	if b.cfg.ClusterName != "" {
		labels[config.ClusterLabel] = b.cfg.ClusterName
	}
	if b.fallback() {
		labels[config.FallbackLabel] = "true"
	}

	opts := hcloud.ServerCreateOpts{
		Name:             name,
		ServerType:       &hcloud.ServerType{Name: plan.Type.Name},
		Location:         &hcloud.Location{Name: plan.Location},
		Image:            plan.Image,
		UserData:         string(b.spec.UserData),
		Labels:           labels,
		PlacementGroup:   plan.PlacementGroup,
		StartAfterCreate: new(flow != launch.Subnet),
		PublicNet:        &hcloud.ServerCreatePublicNet{EnableIPv4: b.cfg.PublicIPv4, EnableIPv6: b.cfg.PublicIPv6},
	}
	if flow == launch.Network {
		opts.Networks = []*hcloud.Network{plan.Network}
	}
	if plan.SSHKey != nil {
		opts.SSHKeys = []*hcloud.SSHKey{plan.SSHKey}
	}
	for _, firewall := range plan.Firewalls {
		opts.Firewalls = append(opts.Firewalls, &hcloud.ServerCreateFirewall{Firewall: hcloud.Firewall{ID: firewall.ID}})
	}
	return opts
}

// settingsHash digests the settings that a server is built from. It is stored
// on servers, so it must give the same result in every release: a new setting
// may add a line only when it is set.
func settingsHash(cfg *config.Config, spec config.Pool, o config.Offering) string {
	hash := sha256.New()
	add := func(key, value string) {
		if value != "" {
			fmt.Fprintf(hash, "%s %d %s\n", key, len(value), value)
		}
	}
	add("type", o.ServerType)
	add("location", o.Location)
	add("image", spec.Images[config.ArchOf(o.ServerType)])
	add("userData", string(spec.UserData))
	add("network", cfg.Network)
	if spec.Subnet.IsValid() {
		add("subnet", spec.Subnet.String())
	}
	add("sshKey", cfg.SSHKey)
	add("placementGroup", spec.PlacementGroup)
	add("public", fmt.Sprint(cfg.PublicIPv4, cfg.PublicIPv6))
	for _, firewall := range slices.Compact(slices.Sorted(slices.Values(append([]string{cfg.Firewall}, spec.Firewalls...)))) {
		add("firewall", firewall)
	}
	for _, key := range slices.Sorted(maps.Keys(spec.ServerLabels)) {
		add("label", key+"="+spec.ServerLabels[key])
	}
	return hex.EncodeToString(hash.Sum(nil))[:16]
}

// current reports whether we built the server from its group's present settings.
func (s *server) current() bool { return s.hash != "" && s.group != nil && s.hash == s.group.hash }

// outdated reports whether we built it from other settings.
func (s *server) outdated() bool { return s.hash != "" && !s.current() }
