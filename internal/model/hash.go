package model

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
)

// SettingsHash digests the settings that a server is built from. It is stored
// on servers, so it must give the same result in every release: a new setting
// may add a line only when it is set.
func SettingsHash(cfg *Config, spec Pool, o Offering) string {
	hash := sha256.New()
	add := func(key, value string) {
		if value != "" {
			fmt.Fprintf(hash, "%s %d %s\n", key, len(value), value)
		}
	}
	add("type", o.ServerType)
	add("location", o.Location)
	add("image", spec.Images[ArchOf(o.ServerType)])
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
