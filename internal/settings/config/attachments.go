package config

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/clusterfile"
)

// setAttachments sets the pool's addresses, keys and placement groups.
func (l *loader) setAttachments(pool *model.Pool, entry clusterfile.Pool) {
	pool.PrimaryIPs = string(entry.PrimaryIPs)
	pool.PublicIPv4 = bool(ptr.Deref(entry.PublicIPv4, clusterfile.Switch(l.cfg.PublicIPv4)))
	// Egress from a new IPv6 address would miss the allow-list that the IPv4 addresses are on.
	pool.PublicIPv6 = bool(ptr.Deref(entry.PublicIPv6, clusterfile.Switch(l.cfg.PublicIPv6 && (entry.PrimaryIPs == "" || !pool.PublicIPv4))))
	if entry.SSHKeys != nil {
		pool.SSHKeys = append([]string{}, distinct(entry.SSHKeys)...)
	}
	if groups := distinct(entry.PlacementGroups); len(groups) == 1 && strings.EqualFold(groups[0], "auto") {
		pool.AutoPlacement = true
	} else {
		pool.PlacementGroups = groups
	}
}

func distinct(names []string) (kept []string) {
	for _, name := range names {
		if name != "" && !slices.Contains(kept, name) {
			kept = append(kept, name)
		}
	}
	return kept
}

func (l *loader) checkAttachments(report reporter, path string, entry clusterfile.Pool, pool model.Pool) {
	private := !pool.PublicIPv4 && !pool.PublicIPv6
	if namesAddresses(pool.PrimaryIPs) {
		report.warnf(model.ConfigInvalid, "%s.primaryIPs lists addresses or ids but is read as a label selector, so it matches no primary IP and the pool buys nothing; "+
			"give the addresses a label such as role=egress, and write that here", path)
	} else if _, err := labels.Parse(pool.PrimaryIPs); err != nil {
		report.errorf(model.ConfigInvalid, "%s.primaryIPs is not a label selector such as role=egress", path)
	} else if pool.PrimaryIPs != "" && private {
		report.errorf(model.ConfigInvalid, "%s: primaryIPs needs publicIPv4 or publicIPv6", path)
	}
	if private && l.cfg.Network == "" && (entry.PublicIPv4 != nil || entry.PublicIPv6 != nil) {
		report.errorf(model.ConfigInvalid, "%s: publicIPv4 and publicIPv6 are both off and HCLOUD_NETWORK is not set; a server with no network cannot start", path)
	}
	if entry.PlacementGroup != "" && len(entry.PlacementGroups) > 0 {
		report.errorf(model.ConfigInvalid, "%s: placementGroups takes the place of placementGroup; keep one of them", path)
	}
	if n := len(pool.PlacementGroups); n > 0 && pool.MaxSize > n*model.PlacementGroupSize {
		report.warnf(model.ConfigInvalid, `%s: the placementGroups hold only %d servers, but the pool's maximum is %d; add a group, or write "placementGroups: auto"`, path, n*model.PlacementGroupSize, pool.MaxSize)
	}
}
