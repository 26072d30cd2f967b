package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

var (
	errNoPool = errors.New("the file has no pool left; to stop scaling, set maxSize to 0, or restart with this file")
	errCutOff = errors.New(`the last lines of the file are gone and a pool would lose settings, so the file may have been cut off; if you removed them on purpose, add "# end" as the last line`)
)

// Reload returns the configuration to use when next was read while last was in
// use. Whatever is doubtful in next keeps its last good settings, and the error
// says why. A new token always applies, since the old one may be revoked.
func Reload(last, next *model.Config) (*model.Config, error) {
	doubts := newDoubts(last, next)
	whole := errors.Join(Fatal(next), doubts[""])
	switch {
	case whole != nil:
	case len(next.Pools) == 0 && len(last.Pools) > 0:
		whole = errNoPool
	case (endsEarly(string(last.Text), string(next.Text)) || endsEarly(string(last.OverlayText), string(next.OverlayText))) && losesSettings(last, next):
		whole = errCutOff
	}
	if whole != nil {
		kept := *last
		if next.Token != "" {
			kept.Token = next.Token
		}
		return &kept, whole
	}

	// A pool is taken whole from one side, with its findings.
	merged := *next
	merged.Pools = slices.DeleteFunc(slices.Clone(next.Pools), func(p model.Pool) bool { return doubts[p.Name] != nil })
	merged.Findings = slices.DeleteFunc(slices.Clone(next.Findings), func(f model.Finding) bool { return doubts[f.Pool] != nil })
	var errs []error
	for _, name := range sortedKeys(doubts) {
		errs = append(errs, fmt.Errorf("pool %s: %w", name, doubts[name]))
		if at := indexOf(last, name); at >= 0 {
			merged.Pools = slices.Insert(merged.Pools, min(at, len(merged.Pools)), last.Pools[at])
			merged.Findings = append(merged.Findings, slices.DeleteFunc(slices.Clone(last.Findings), func(f model.Finding) bool { return f.Pool != name })...)
		}
	}
	if len(errs) > 0 {
		merged.Text, merged.OverlayText = last.Text, last.OverlayText
	}
	return &merged, errors.Join(errs...)
}

// newDoubts returns, by pool, the errors and the ignored parts that last did not
// have. An ignored key or entry is harmless in a file that has always had it, but
// a new one is most likely a typing error that loses a setting.
func newDoubts(last, next *model.Config) map[string]error {
	doubts := map[string]error{}
	for _, f := range next.Findings {
		doubtful := (f.Severity == model.Error && f.Pool != "") || f.Code == model.UnknownKey || f.Code == model.PoolConfigUnused
		if doubtful && !slices.Contains(last.Findings, f) {
			doubts[f.Pool] = errors.Join(doubts[f.Pool], errors.New(f.Message))
		}
	}
	return doubts
}

func indexOf(cfg *model.Config, pool string) int {
	return slices.IndexFunc(cfg.Pools, func(p model.Pool) bool { return p.Name == pool })
}

// endsEarly reports whether next stops in or after a line that was not the end of
// last. Half of a YAML file is often valid.
func endsEarly(last, next string) bool {
	trimmed := strings.TrimRight(next, " \t\r\n")
	lastLine := trimmed[max(0, strings.LastIndexByte(trimmed, '\n')):]
	if strings.HasSuffix(strings.TrimRight(last, " \t\r\n"), lastLine) {
		return strings.HasPrefix(last, next) && strings.TrimSpace(last[len(next):]) != ""
	}
	if strings.Contains(next[len(trimmed):], "\n") {
		return strings.Contains(last, lastLine+"\n") || strings.Contains(last, lastLine+"\r\n")
	}
	return strings.Contains(last, lastLine)
}

// losesSettings reports whether a pool would shrink, lose a cap, a pause or its windows, or get other servers.
func losesSettings(last, next *model.Config) bool {
	if last.MaxMonthlyCost != nil && next.MaxMonthlyCost == nil {
		return true
	}
	return slices.ContainsFunc(next.Pools, func(after model.Pool) bool {
		at := indexOf(last, after.Name)
		if at < 0 {
			return false
		}
		before, offering := last.Pools[at], after.Offerings[0]
		return after.MinSize < before.MinSize || after.MaxSize < before.MaxSize || len(after.Schedule) < len(before.Schedule) ||
			(before.MaxMonthlyCost != nil && after.MaxMonthlyCost == nil) || len(after.Labels) < len(before.Labels) || len(after.Taints) < len(before.Taints) ||
			(before.Disruption.Paused && !after.Disruption.Paused) || len(after.Disruption.Windows) < len(before.Disruption.Windows) ||
			model.SettingsHash(next, after, offering) != model.SettingsHash(last, before, offering)
	})
}
