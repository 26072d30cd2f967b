package model

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// setting is one thing that a server is built from.
type setting struct {
	// name is for people. It is empty for what can be seen on the server.
	name string
	// lines is what is hashed. It is empty for a setting that is not set.
	lines string
}

// Names of differing settings that a rule depends on.
const (
	ImageSetting  = "image"
	LabelsSetting = "server labels"
)

// settings must give the same lines and order in every release, since their digests
// are stored on servers. A new setting goes last, and has lines only when it is set.
func settings(cfg *Config, spec Pool, o Offering) []setting {
	lines := func(key string, values ...string) (text string) {
		for _, value := range values {
			if value != "" {
				text += fmt.Sprintf("%s %d %s\n", key, len(value), value)
			}
		}
		return text
	}
	set := func(values ...string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }
	keys := spec.SSHKeys
	if keys == nil {
		keys = []string{cfg.SSHKey}
	}
	var subnet, placed string
	if spec.AutoPlacement || len(spec.PlacementGroups) > 0 { // Adding a group to the list changes no server.
		placed = "yes"
	}
	if spec.Subnet.IsValid() {
		subnet = spec.Subnet.String()
	}
	var labels []string
	for _, key := range slices.Sorted(maps.Keys(spec.ServerLabels)) {
		labels = append(labels, key+"="+spec.ServerLabels[key])
	}
	return []setting{
		{"", lines("type", o.ServerType) + lines("location", o.Location)},
		{ImageSetting, lines("image", spec.Images[ArchOf(o.ServerType)])},
		{"user data", lines("userData", string(spec.UserDataWith(o, func(secret Piece) string { return secret.File })))},
		{"network", lines("network", cfg.Network) + lines("subnet", subnet)},
		{"SSH keys", lines("sshKey", set(keys...)...)},
		{"placement group", lines("placementGroup", spec.PlacementGroup) + lines("placementGroups", placed)},
		{"public addresses", lines("public", fmt.Sprint(spec.PublicIPv4, spec.PublicIPv6))},
		{"firewalls", lines("firewall", set(append([]string{cfg.Firewall}, spec.Firewalls...)...)...)},
		{LabelsSetting, lines("label", labels...)},
		{"primary IPs", lines("primaryIPs", spec.PrimaryIPs)},
	}
}

func digest(text string, digits int) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])[:digits]
}

// SettingsHash digests the settings that a server is built from.
func SettingsHash(cfg *Config, spec Pool, o Offering) string {
	var all strings.Builder
	for _, s := range settings(cfg, spec, o) {
		all.WriteString(s.lines)
	}
	return digest(all.String(), 16)
}

// digitsPerSetting tells a change apart, and is too few to tell what the setting was.
const digitsPerSetting = 4

// SettingDigests digests each setting by itself, to tell later which have changed.
func SettingDigests(cfg *Config, spec Pool, o Offering) string {
	var all strings.Builder
	for _, s := range settings(cfg, spec, o) {
		all.WriteString(digest(s.lines, digitsPerSetting))
	}
	return all.String()
}

// DifferingSettings names the settings in which two results of SettingDigests differ.
func DifferingSettings(a, b string) (names []string) {
	for i, s := range settings(&Config{}, Pool{}, Offering{}) {
		from, to := i*digitsPerSetting, (i+1)*digitsPerSetting
		if s.name != "" && to <= min(len(a), len(b)) && a[from:to] != b[from:to] {
			names = append(names, s.name)
		}
	}
	return names
}
