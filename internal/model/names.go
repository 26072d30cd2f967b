package model

import "strings"

const (
	// LongestServerName is the limit of one label of a host name.
	LongestServerName = 63
	longestSuffix     = 16
)

var hostSafe = strings.NewReplacer(".", "-", "_", "-")

// ServerName returns <pool>-<hex>, which installers match. The host name ends at
// the first dot and Node names are in lower case, so the pool's name is made to fit.
func (p Pool) ServerName(hex string) string {
	return hostSafe.Replace(strings.ToLower(p.Name)) + "-" + hex[:p.SuffixLength()]
}

// SuffixLength is the number of hex digits in a server name <pool>-<hex>.
func (p Pool) SuffixLength() int {
	return max(1, min(longestSuffix, LongestServerName-len(p.Name)-len("-")))
}
