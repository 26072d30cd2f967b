package config

import (
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// Fewer digits than this make two servers likely to draw the same name.
const shortSuffix = 4

// checkName reports whether the name can label servers at all.
func checkName(report reporter, shape poolShape) bool {
	const longest = model.LongestServerName - len("-0")
	isLabel := shape.name != "" && len(validation.IsValidLabelValue(shape.name)) == 0
	switch digits := (model.Pool{Name: shape.name}).SuffixLength(); {
	case len(shape.name) > longest:
		report.errorf(model.NodesInvalid, "%s: the pool name has %d characters, want %d at most, so that <pool>-<hex> fits a host name of %d",
			shape.origin, len(shape.name), longest, model.LongestServerName)
	case !isLabel:
		report.errorf(model.NodesInvalid, "%s: the pool name cannot be a label's value, so Hetzner would refuse every server; want %s", shape.origin, labelValueRule)
	case digits < shortSuffix:
		report.warnf(model.NodesInvalid, "%s: the pool name is so long that only %d server names are possible; shorten it", shape.origin, 1<<(4*digits))
	}
	return isLabel
}
