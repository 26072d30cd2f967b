package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/clusterfile"
)

// maxOfferings bounds the node groups of a pool, each of which the autoscaler
// simulates. It allows a pool's own offering and 100 fallbacks.
const maxOfferings = 101

func newOffering(serverType, location string) model.Offering {
	return model.Offering{ServerType: strings.ToLower(serverType), Location: strings.ToLower(location)}
}

// setOfferings lists each type in each location, and then each fallback in a tier
// of its own. The first offering is own, which may come from a --nodes value.
func setOfferings(pool *model.Pool, own model.Offering, entry clusterfile.Pool) {
	types := append([]string{own.ServerType}, entry.ServerTypes...)
	locations := append([]string{own.Location}, entry.Locations...)
	add := func(tier int, types, locations []string) {
		for _, serverType := range types {
			for _, location := range locations {
				o := newOffering(cmp.Or(serverType, own.ServerType), cmp.Or(location, own.Location))
				if len(pool.Offerings) > maxOfferings {
					return
				} else if !slices.Contains(pool.Offerings, o) {
					pool.Offerings, pool.Tiers = append(pool.Offerings, o), append(pool.Tiers, tier)
				}
			}
		}
	}
	add(0, types, locations)
	for i, fallback := range entry.Fallbacks {
		if fallback.Location == "" {
			add(i+1, []string{fallback.ServerType}, locations)
		} else {
			add(i+1, []string{fallback.ServerType}, []string{fallback.Location})
		}
	}
}

// firstOffering is the pool's own type and location, or else the first of each list.
func firstOffering(entry clusterfile.Pool) model.Offering {
	return newOffering(cmp.Or(entry.ServerType, cmp.Or(entry.ServerTypes...)), cmp.Or(entry.Location, cmp.Or(entry.Locations...)))
}

// checkLists refuses a list beside the keys that it takes the place of.
func checkLists(report reporter, path string, entry clusterfile.Pool) {
	if len(entry.ServerTypes) > 0 && (entry.ServerType != "" || len(entry.Fallbacks) > 0) {
		report.errorf(model.ConfigInvalid, "%s: serverTypes takes the place of serverType and fallbacks; keep one or the other", path)
	}
	if len(entry.Locations) > 0 && entry.Location != "" {
		report.errorf(model.ConfigInvalid, "%s: locations takes the place of location; keep one of them", path)
	}
}

func (l *loader) checkOfferings(report reporter, path string, pool model.Pool) {
	if len(pool.Offerings) > maxOfferings {
		report.errorf(model.ConfigInvalid, "%s: found more than %d pairs of type and location, which is the limit for one pool", path, maxOfferings)
		return
	}
	own := pool.Offerings[0]
	var reported []string
	for _, other := range pool.Offerings[1:] {
		zone, ownZone := model.NetworkZone(other.Location), model.NetworkZone(own.Location)
		if l.cfg.Network != "" && zone != "" && ownZone != "" && zone != ownZone && !slices.Contains(reported, other.Location) {
			reported = append(reported, other.Location)
			report.errorf(model.ConfigInvalid, "%s: %s is in the network zone %s and the pool's first location %s is in %s, but HCLOUD_NETWORK reaches only one zone",
				path, other.Location, zone, own.Location, ownZone)
		}
	}
}
