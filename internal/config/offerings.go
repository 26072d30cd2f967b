package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/config/clusterfile"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/config/spelling"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// maxFallbacks bounds the node groups of a pool, each of which the autoscaler
// simulates in every loop.
const maxFallbacks = 100

func newOffering(serverType, location string) model.Offering {
	return model.Offering{strings.ToLower(serverType), strings.ToLower(location)}
}

func offerings(own model.Offering, fallbacks []clusterfile.Fallback) []model.Offering {
	list := []model.Offering{own}
	for _, fallback := range fallbacks {
		offering := newOffering(cmp.Or(fallback.ServerType, own.ServerType), cmp.Or(fallback.Location, own.Location))
		if !slices.Contains(list, offering) {
			list = append(list, offering)
		}
	}
	return list
}

// networkZones serves checks without the API. Unknown locations are not judged.
var networkZones = map[string]string{
	"fsn1": "eu-central", "nbg1": "eu-central", "hel1": "eu-central",
	"ash": "us-east", "hil": "us-west", "sin": "ap-southeast",
}

// NetworkZone returns the network zone of a location, or "" if it is not known.
func NetworkZone(location string) string { return networkZones[location] }

type typeSize struct{ cores, memoryGB int }

// typeSizes serves only warnings, so a type that is missing here stops nothing.
var typeSizes = map[string]typeSize{
	"cx23": {2, 4}, "cx33": {4, 8}, "cx43": {8, 16}, "cx53": {16, 32},
	"cax11": {2, 4}, "cax21": {4, 8}, "cax31": {8, 16}, "cax41": {16, 32},
	"cpx02": {1, 1}, "cpx12": {1, 2}, "cpx22": {2, 4}, "cpx32": {4, 8}, "cpx42": {8, 16}, "cpx52": {12, 24}, "cpx62": {16, 32},
	"cpx11": {2, 2}, "cpx21": {3, 4}, "cpx31": {4, 8}, "cpx41": {8, 16}, "cpx51": {16, 32},
	"ccx13": {2, 8}, "ccx23": {4, 16}, "ccx33": {8, 32}, "ccx43": {16, 64}, "ccx53": {32, 128}, "ccx63": {48, 192},
}

func (l *loader) checkOfferings(report reporter, path string, pool model.Pool) {
	own, fallbacks := pool.Offerings[0], pool.Offerings[1:]
	if len(fallbacks) > maxFallbacks {
		report.errorf(model.ConfigInvalid, "%s: found %d fallbacks, want %d at most", path, len(fallbacks), maxFallbacks)
		return
	}
	var differences []string
	for _, fallback := range fallbacks {
		zone, ownZone := networkZones[fallback.Location], networkZones[own.Location]
		if l.cfg.Network != "" && zone != "" && ownZone != "" && zone != ownZone {
			report.errorf(model.ConfigInvalid, "%s: %s is in the network zone %s and the pool's own %s in %s, but HCLOUD_NETWORK reaches only one zone",
				path, fallback.Location, zone, own.Location, ownZone)
		}
		for _, difference := range advantages(fallback, own) {
			if !slices.Contains(differences, difference) {
				differences = append(differences, difference)
			}
		}
	}
	if len(differences) > 0 {
		report.warnf(model.FallbackLimit, "%s: a pod that needs %s waits for as long as an earlier offering can be had; give such pods a pool of their own",
			path, strings.Join(differences, " or "))
	}
}

// advantages names what a pod might need of a fallback and not get from the first offering.
func advantages(fallback, own model.Offering) []string {
	var found []string
	size, known := typeSizes[fallback.ServerType]
	ownSize := typeSizes[own.ServerType]
	if fallback.ServerType != own.ServerType && (!known || size.cores > ownSize.cores || size.memoryGB > ownSize.memoryGB) {
		found = append(found, "the size of "+spelling.Quote(fallback.ServerType))
	}
	if arch := model.ArchOf(fallback.ServerType); arch != model.ArchOf(own.ServerType) {
		found = append(found, string(arch))
	}
	if fallback.Location != own.Location {
		found = append(found, "a volume in "+spelling.Quote(fallback.Location))
	}
	return found
}
