package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/schedule"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

// Rules is how the settings were read that say what a pool may cost, and when its nodes come and go.
type Rules struct {
	// MaxMonthlyCost is absent without a cap.
	MaxMonthlyCost *float64   `json:"maxMonthlyCost,omitempty"`
	Schedule       []Minimum  `json:"schedule"`
	Replace        Replace    `json:"replace"`
	Disruption     Disruption `json:"disruption"`
}

// Window is a weekly time. If To is earlier than From, it is on the next day.
type Window struct {
	Days     []string `json:"days"`
	From     string   `json:"from"`
	To       string   `json:"to"`
	TimeZone string   `json:"timeZone"`
}

// Minimum is an entry of the schedule.
type Minimum struct {
	Window
	MinSize int `json:"minSize"`
}

// Replace says which nodes are replaced. In its durations 0 is never.
type Replace struct {
	FromFallback bool `json:"fromFallback"`
	Outdated     bool `json:"outdated"`
	Consolidate  bool `json:"consolidate"`
	// NotReadyForSeconds is absent if the default applies, which depends on the autoscaler's flags.
	NotReadyForSeconds *int64 `json:"notReadyForSeconds,omitempty"`
	MaxAgeSeconds      int64  `json:"maxAgeSeconds"`
	MaxSurge           int    `json:"maxSurge"`
}

// Disruption says when nodes may go.
type Disruption struct {
	Paused  bool     `json:"paused"`
	Windows []Window `json:"windows"`
}

func rulesOf(pool model.Pool) Rules {
	replace := pool.Replace
	rules := Rules{
		MaxMonthlyCost: capOf(pool.MaxMonthlyCost), Schedule: []Minimum{},
		Replace:    Replace{FromFallback: replace.FromFallback, Outdated: replace.Outdated, Consolidate: replace.Consolidate, MaxAgeSeconds: int64(replace.MaxAge.Seconds()), MaxSurge: replace.MaxSurge},
		Disruption: Disruption{Paused: pool.Disruption.Paused, Windows: []Window{}},
	}
	if replace.NotReadyFor != nil {
		rules.Replace.NotReadyForSeconds = new(int64(replace.NotReadyFor.Seconds()))
	}
	for _, w := range pool.Schedule {
		rules.Schedule = append(rules.Schedule, Minimum{windowOf(w), w.MinSize})
	}
	for _, w := range pool.Disruption.Windows {
		rules.Disruption.Windows = append(rules.Disruption.Windows, windowOf(w))
	}
	return rules
}

func capOf(most *model.Money) *float64 {
	if most == nil {
		return nil
	}
	return new(most.Float())
}

func windowOf(w schedule.Window) Window {
	clock := func(c schedule.Clock) string { return fmt.Sprintf("%02d:%02d", c/60, c%60) }
	out := Window{From: clock(w.From), To: clock(w.To), TimeZone: w.Zone.String()}
	for i := range time.Weekday(7) {
		if day := (time.Monday + i) % 7; w.Days&(1<<day) != 0 {
			out.Days = append(out.Days, day.String()[:3])
		}
	}
	return out
}

func (w Window) String() string {
	days, to := strings.Join(w.Days, ","), w.To
	if len(w.Days) == 7 {
		days = "every day"
	}
	if w.To < w.From {
		to += " on the next day"
	}
	return fmt.Sprintf("%s from %s to %s (%s)", days, w.From, to, w.TimeZone)
}

// lines gives each setting under its key.
func (r Rules) lines() []string {
	most, minima := "none", []string{}
	if r.MaxMonthlyCost != nil {
		most = fmt.Sprintf("%.2f", *r.MaxMonthlyCost)
	}
	for _, m := range r.Schedule {
		minima = append(minima, fmt.Sprintf("at least %d %s", m.MinSize, m.Window))
	}
	return []string{
		"maxMonthlyCost  " + most,
		"schedule        " + cmp.Or(strings.Join(minima, "; "), "none"),
		"replace         " + r.Replace.String(),
		"disruption      " + r.Disruption.String(),
	}
}

func (r Replace) String() string {
	var which []string
	if r.NotReadyForSeconds == nil {
		which = append(which, "dead")
	} else if *r.NotReadyForSeconds > 0 {
		which = append(which, "not Ready for "+span(*r.NotReadyForSeconds))
	}
	if r.FromFallback {
		which = append(which, "on a more expensive fallback")
	}
	if r.Outdated {
		which = append(which, "out of date")
	}
	if r.Consolidate {
		which = append(which, "the wrong size for their pods")
	}
	if r.MaxAgeSeconds > 0 {
		which = append(which, "older than "+span(r.MaxAgeSeconds))
	}
	if len(which) == 0 {
		which = append(which, "asked for")
	}
	return fmt.Sprintf("nodes that are %s, %d at a time", strings.Join(which, " or "), r.MaxSurge)
}

// span words whole days as such, since few people can tell that 720h0m0s is 30 of them.
func span(seconds int64) string {
	const day = 24 * 60 * 60
	if seconds%day == 0 {
		return text.Count(int(seconds/day), "day")
	}
	return text.Duration(time.Duration(seconds) * time.Second)
}

func (d Disruption) String() string {
	var windows []string
	for _, w := range d.Windows {
		windows = append(windows, w.String())
	}
	when := "nodes may go at any time"
	if len(windows) > 0 {
		when = "nodes with pods go only " + strings.Join(windows, " or ")
	}
	if d.Paused {
		return "paused, so no node goes; without the pause, " + when
	}
	return when
}

// ruleLines says how each pool's rules were read. Pools with the same rules share their lines.
func (r Report) ruleLines() (lines []string) {
	var distinct []string
	pools := map[string][]string{}
	for _, pool := range slices.Concat(r.Pools, r.faulty) {
		rules := strings.Join(pool.lines(), "\n")
		if pools[rules] == nil {
			distinct = append(distinct, rules)
		}
		pools[rules] = append(pools[rules], pool.Name)
	}
	for _, rules := range distinct {
		lines = append(lines, "Rules of "+strings.Join(pools[rules], ", ")+":")
		for line := range strings.SplitSeq(rules, "\n") {
			lines = append(lines, "  "+line)
		}
	}
	if r.MaxMonthlyCost != nil {
		lines = append(lines, fmt.Sprintf("All pools together are capped at %.2f a month.", *r.MaxMonthlyCost))
	}
	return lines
}
