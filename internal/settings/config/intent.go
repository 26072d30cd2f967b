package config

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/clusterfile"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/spelling"
)

// This file warns of values that are valid, but do not do what their author meant.

var switchWord = regexp.MustCompile(`(?i)^(true|false|yes|no|on|off|enabled?|disabled?|none|auto|automatic)$`)

// warnOfSwitches catches a word such as true where the name of a resource is expected.
func warnOfSwitches(report reporter, path string, pool model.Pool) {
	const placementAdvice = `write "placementGroups: auto" to have groups created, or leave the key out to use none`
	for _, setting := range []struct {
		key, advice string
		names       []string
	}{
		{"placementGroup", placementAdvice, []string{pool.PlacementGroup}},
		{"placementGroups", placementAdvice, pool.PlacementGroups},
		{"firewalls", "list the firewalls, or write [] for none", pool.Firewalls},
		{"sshKeys", "list the keys, or write [] for none", pool.SSHKeys},
		{"primaryIPs", "write a selector such as role=egress, or leave the key out", []string{pool.PrimaryIPs}},
	} {
		if at := slices.IndexFunc(setting.names, switchWord.MatchString); at >= 0 {
			report.warnf(model.ConfigInvalid, "%s.%s: %s is read as a name, and the pool buys nothing unless your project has something of that name; %s",
				path, setting.key, spelling.Quote(setting.names[at]), setting.advice)
		}
	}
}

// namesAddresses reports whether a selector lists IP addresses or the ids of primary IPs.
func namesAddresses(selector string) bool {
	words := strings.Fields(strings.Join(spelling.List(selector), " "))
	return slices.ContainsFunc(words, func(word string) bool {
		address, _, _ := strings.Cut(word, "/")
		_, notAddress := netip.ParseAddr(address)
		_, notID := strconv.ParseUint(word, 10, 64)
		return notAddress == nil || notID == nil
	}) && !strings.ContainsAny(selector, "=(")
}

// warnOfOverruled reports the settings that lose against a pool's --nodes value.
// The main config's defaults are left out, since they may be meant for other pools.
func warnOfOverruled(report reporter, source poolSource, shape poolShape) {
	own := source.file.NodeConfigs[shape.name]
	entry := clusterfile.Overlay(source.overlayDefaults, own)
	differs := func(name, used string) bool { return !strings.EqualFold(cmp.Or(name, used), used) }
	overruled := map[string]bool{
		"minSize":     entry.MinSize != nil && int(*entry.MinSize) != shape.minSize,
		"maxSize":     entry.MaxSize != nil && int(*entry.MaxSize) != shape.maxSize,
		"serverType":  differs(entry.ServerType, shape.offering.ServerType),
		"location":    differs(entry.Location, shape.offering.Location),
		"serverTypes": len(entry.ServerTypes) > 0 && len(own.ServerTypes) == 0,
		"locations":   len(entry.Locations) > 0 && len(own.Locations) == 0,
	}
	keys := slices.DeleteFunc(sortedKeys(overruled), func(key string) bool { return !overruled[key] })
	if len(keys) > 0 {
		report.warnf(model.SettingIgnored, "%s wins over the config, so the pool ignores the config's %s; change the --nodes value, or the installer's setting that writes it",
			shape.origin, strings.Join(keys, ", "))
	}
}
