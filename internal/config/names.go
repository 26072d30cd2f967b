package config

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	longestServerName = 63
	longestSuffix     = 16
	// Fewer digits than this make two servers likely to draw the same name.
	shortSuffix = 4
)

// SuffixLength is the number of hex digits in a server name <pool>-<hex>.
func (p Pool) SuffixLength() int {
	return max(1, min(longestSuffix, longestServerName-len(p.Name)-len("-")))
}

// checkName reports whether the name can label servers at all.
func checkName(report reporter, shape poolShape) bool {
	const longest = longestServerName - len("-0")
	isLabel := shape.name != "" && len(validation.IsValidLabelValue(shape.name)) == 0
	switch digits := (Pool{Name: shape.name}).SuffixLength(); {
	case len(shape.name) > longest:
		report.errorf(NodesInvalid, "%s: the pool name has %d characters, want %d at most, so that <pool>-<hex> fits a host name of %d",
			shape.origin, len(shape.name), longest, longestServerName)
	case !isLabel || len(validation.IsDNS1123Subdomain(strings.ToLower(shape.name))) > 0:
		report.errorf(NodesInvalid, "%s: the pool name cannot start a host name, so Hetzner would refuse every server; want letters, digits, '-' and '.' (no '_'), with a letter or digit at each end and beside each dot",
			shape.origin)
	case digits < shortSuffix:
		report.warnf(NodesInvalid, "%s: the pool name is so long that only %d server names are possible; shorten it", shape.origin, 1<<(4*digits))
	}
	return isLabel
}
