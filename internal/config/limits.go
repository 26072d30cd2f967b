package config

import (
	"fmt"

	"k8s.io/utils/ptr"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/config/clusterfile"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/config/document"
)

const maxOfferingsInAll = 10_000

// checkMultiples bounds what a small file can stand for, before any pool is built.
// Defaults and lists multiply as aliases do.
func checkMultiples(file clusterfile.File, flags int) error {
	d, pools := ptr.Deref(file.Defaults, clusterfile.Pool{}), max(len(file.NodeConfigs), flags)
	inherited := len(d.Labels) + len(d.ServerLabels) + len(d.Taints) + len(d.Firewalls) + len(d.Fallbacks)
	if inherited*pools > document.MaxValues {
		return fmt.Errorf("defaults: %d values for each of %d pools are more than %d in all", inherited, pools, document.MaxValues)
	}
	if size := len(d.CloudInitTemplate); size*pools > document.MaxExpandedBytes {
		return fmt.Errorf("defaults: a template of %d bytes for each of %d pools is more than %d MiB in all", size, pools, document.MaxExpandedBytes>>20)
	}
	offerings := (pools - len(file.NodeConfigs)) * mostOfferings(d)
	for name := range file.NodeConfigs {
		offerings += mostOfferings(settings(file, name))
	}
	if offerings > maxOfferingsInAll {
		return fmt.Errorf("the pools have %d pairs of type and location, and %d in all are the most", offerings, maxOfferingsInAll)
	}
	return nil
}

// mostOfferings may count a pair twice.
func mostOfferings(entry clusterfile.Pool) int {
	return min(maxOfferings, (max(1, len(entry.ServerTypes))+len(entry.Fallbacks))*max(1, len(entry.Locations)))
}
