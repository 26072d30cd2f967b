package config

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit"
)

// maxUnpackedPools bounds the time that a load spends on compressed user data. Further pools are searched as they are.
const maxUnpackedPools = 50

var (
	// marker is how the examples mark a value that the user has to fill in.
	marker = regexp.MustCompile(`REPLACE_WITH_[A-Z0-9_]{0,40}`)
	// substitution matches a command with which a script may fill in a marker of its own.
	substitution = regexp.MustCompile(`(?m)\b(sed|awk|perl)\b.*$|\$\{\w+/.*$`)
)

// Markers returns the REPLACE_WITH_ markers in a text, sorted and without repeats.
func Markers(text string) []string {
	return slices.Compact(slices.Sorted(slices.Values(marker.FindAllString(text, -1))))
}

// checkUnfilled finds the markers in a pool's user data, including its encoded parts and the files of its template.
func (l *loader) checkUnfilled(report reporter, path string, pool model.Pool) {
	userData := pool.UserDataFor(pool.Offerings[0])
	if len(userData) > maxUserData {
		return
	}
	text := string(userData)
	if len(l.cfg.Pools) < maxUnpackedPools {
		text, _ = cloudinit.Text([]byte(userData))
	}
	if !marker.MatchString(text) {
		return
	}
	text = cloudinit.WithoutComments(text)
	filledAtBoot := Markers(strings.Join(substitution.FindAllString(text, -1), "\n"))
	left := slices.DeleteFunc(Markers(text), func(name string) bool { return slices.Contains(filledAtBoot, name) })
	if len(left) > 0 {
		report.errorf(model.UserDataUnfilled, "%s: the user data still contains %s; fill in your cluster's values", path, strings.Join(left[:min(len(left), 10)], ", "))
	}
}
