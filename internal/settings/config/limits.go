package config

import (
	"fmt"

	"k8s.io/utils/ptr"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/clusterfile"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/document"
)

const (
	maxOfferingsInAll = 10_000
	// maxFilledBytes is for the placeholders of all pools. The shortest takes placeholderBytes of memory too.
	maxFilledBytes, placeholderBytes = 4 << 20, 100
)

// checkMultiples bounds what a small file can stand for, before any pool is built.
// Defaults and lists multiply as aliases do.
func checkMultiples(file clusterfile.File, flags int) error {
	d, pools := ptr.Deref(file.Defaults, clusterfile.Pool{}), max(len(file.NodeConfigs), flags)
	inherited := len(d.Labels) + len(d.ServerLabels) + len(d.Taints) + len(d.Firewalls) + len(d.Fallbacks) +
		len(d.Schedule) + len(d.Disruption.Windows) + len(d.SSHKeys) + len(d.PlacementGroups)
	if inherited*pools > document.MaxValues {
		return fmt.Errorf("defaults: %d values for each of %d pools are more than %d in all", inherited, pools, document.MaxValues)
	}
	if size := len(d.CloudInitTemplate); size*pools > document.MaxExpandedBytes {
		return fmt.Errorf("defaults: a template of %d bytes for each of %d pools is more than %d MiB in all", size, pools, document.MaxExpandedBytes>>20)
	}
	others := pools - len(file.NodeConfigs)
	offerings, metadata := others*mostOfferings(d), others*mostOfferings(d)*metadataBytes(d)
	for name := range file.NodeConfigs {
		entry := settings(file, name)
		offerings, metadata = offerings+mostOfferings(entry), metadata+mostOfferings(entry)*metadataBytes(entry)
	}
	if offerings > maxOfferingsInAll {
		return fmt.Errorf("the pools have %d pairs of type and location, and %d in all is the limit", offerings, maxOfferingsInAll)
	}
	if metadata > document.MaxExpandedBytes {
		return fmt.Errorf("the pools' labels and taints, counted for each pair of type and location, are more than %d MiB in all", document.MaxExpandedBytes>>20)
	}
	return nil
}

// metadataBytes is the text that each of the pool's template Nodes repeats.
func metadataBytes(entry clusterfile.Pool) (n int) {
	for key, value := range entry.Labels {
		n += len(key) + len(value)
	}
	for _, taint := range entry.Taints {
		n += len(taint.Key) + len(taint.Value)
	}
	return n
}

// mostOfferings may count a pair twice.
func mostOfferings(entry clusterfile.Pool) int {
	return min(maxOfferings, (max(1, len(entry.ServerTypes))+len(entry.Fallbacks))*max(1, len(entry.Locations)))
}

// countFilled reports whether there is room for one more placeholder's value.
func (l *loader) countFilled(piece model.Piece) bool {
	before := l.filled
	if l.filled += max(len(piece.Text), placeholderBytes); l.filled > maxFilledBytes && before <= maxFilledBytes {
		l.about("").errorf(model.ConfigInvalid, "the placeholders of all pools come to more than %d MiB, counting each as at least %d bytes", maxFilledBytes>>20, placeholderBytes)
	}
	return l.filled <= maxFilledBytes
}
