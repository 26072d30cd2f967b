package config

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/spelling"
)

// firewallsPerServer is Hetzner's limit.
const firewallsPerServer = 5

// subnet parses an IP range. Without a network upstream never reads it, so
// even a bad one is then no error.
func (l *loader) subnet(report reporter, path, text string) netip.Prefix {
	if l.cfg.Network == "" {
		report.warnf(model.ConfigInvalid, "%s: %s is ignored because HCLOUD_NETWORK is not set", path, spelling.Quote(text))
		return netip.Prefix{}
	}
	prefix, err := netip.ParsePrefix(text)
	if err != nil || !prefix.Addr().Is4() {
		report.errorf(model.ConfigInvalid, "%s: found %s, want an IPv4 range such as 10.0.1.0/24", path, spelling.Quote(text))
		return netip.Prefix{}
	}
	return prefix.Masked()
}

// checkFirewalls only warns, since an id and a name may be the same firewall.
func checkFirewalls(report reporter, path string, pool model.Pool, shared string) {
	n := len(pool.Firewalls)
	if shared != "" && !slices.Contains(pool.Firewalls, shared) {
		n++
	}
	if n > firewallsPerServer {
		report.warnf(model.ConfigInvalid, "%s: the pool has %d firewalls, counting HCLOUD_FIREWALL, and Hetzner allows a server %d", path, n, firewallsPerServer)
	}
}

func (l *loader) checkPlacementGroups() {
	members := map[string][]model.Pool{}
	for _, pool := range l.cfg.Pools {
		if pool.PlacementGroup != "" {
			members[pool.PlacementGroup] = append(members[pool.PlacementGroup], pool)
		}
	}
	for _, group := range sortedKeys(members) {
		var names []string
		total := 0
		for _, pool := range members[group] {
			names, total = append(names, pool.Name), total+pool.MaxSize
		}
		if total > model.PlacementGroupSize {
			l.about("").warnf(model.ConfigInvalid, "placementGroup %s holds %d servers at most, but the maximum sizes of its pools (%s) add up to %d; Hetzner will refuse the rest, so use placementGroups",
				spelling.Quote(group), model.PlacementGroupSize, strings.Join(names, ", "), total)
		}
	}
}
