package statusview

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/explain"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

const indent = "  "

// WriteText prints the document for a reader. Ages are counted on the provider's clock.
func (d Document) WriteText(w io.Writer) error {
	v := view{Report: d.Report, said: map[string]bool{d.Report.APIError: true}}
	v.provider()
	for _, pool := range v.Pools {
		v.pool(pool)
	}
	_, err := v.out.WriteTo(w)
	return err
}

type view struct {
	page
	status.Report
	// said holds the causes that have been printed, since one can close every offering.
	said map[string]bool
}

func (v *view) provider() {
	state := "active"
	if !v.Active {
		state = "on standby (no autoscaler is using it, so its pools may be empty or out of date)" + v.WhoLeads()
	}
	v.linef("Provider at %s: %s", v.Time.UTC().Format(time.RFC3339), state)
	if !v.ListedAt.IsZero() {
		v.linef("Servers listed %s", v.ago(v.ListedAt))
	}
	if v.APIError != "" {
		v.linef("API error: %s", v.APIError)
	}
	if v.ReloadError != "" {
		v.linef("Reload failed, the last good configuration is in use: %s", v.ReloadError)
	}
	if v.Identity != "" {
		v.linef("Cluster: %s", v.Identity)
	}
	if v.Active {
		v.linef("All pools: %s", v.cost(v.Cost))
	}
	for _, note := range v.Notes {
		v.linef("Note: %s", note)
	}
	v.table("", []string{"RATE LIMIT", "REQUESTS LEFT", "OUT OF", "KEPT FOR OTHER TOOLS"}, rows(v.Budget, func(b status.Bucket) []string {
		return []string{b.Name, strconv.Itoa(b.Remaining), strconv.Itoa(b.Limit), strconv.Itoa(b.Reserve)}
	}))
	var findings [][]string
	for _, f := range v.Findings {
		v.said[f.Message] = true
		findings = append(findings, []string{string(f.Severity), string(f.Code), f.Pool, f.Message})
	}
	v.table("", []string{"FINDING", "CODE", "POOL", "MESSAGE"}, findings)
	v.table("", []string{"SERVER THAT IS NOT MANAGED", "ID", "POOL", "CREATED", "COST", "REASON"}, rows(v.Unclaimed, func(s status.Unclaimed) []string {
		return []string{s.Name, strconv.FormatInt(s.ID, 10), s.Pool, v.ago(s.Created), cost(s.HourlyCost, s.MonthlyCost, v.Currency), s.Reason}
	}))
	if len(v.Pools) == 0 {
		v.linef("")
		v.linef("No pools.")
	}
}

func (v *view) pool(pool status.Pool) {
	heading := pool.Heading()
	if !v.Active {
		heading = "on standby"
	} else if !pool.Since.IsZero() && heading == string(pool.Phase) {
		heading += " for " + duration.HumanDuration(v.Time.Sub(pool.Since))
	}
	v.linef("")
	v.linef("Pool %s: %s", pool.Name, heading)
	if pool.Removed {
		v.linef(indent + "Removed from the configuration; its servers are left as they are")
	}
	if pool.Reason != "" {
		v.linef(indent+"Reason: %s", pool.Reason)
	}
	v.linef(indent+"Size %d (min %d%s, max %d)%s", pool.TargetSize, pool.MinSize,
		when(pool.ScheduledMinSize > pool.MinSize, fmt.Sprintf(", %d by its schedule", pool.ScheduledMinSize)), pool.MaxSize, when(v.Active, ": "+v.cost(pool.Cost)))
	for _, note := range pool.Notes {
		v.linef(indent+"Note: %s", note)
	}
	// A pause and a closed window are among the notes, but a window that is about to close is not.
	if at := slices.IndexFunc(pool.Servers, func(s status.Server) bool { return s.StaysWithPool }); at >= 0 && pool.Disruption == nil {
		v.linef(indent+"Note: %s", pool.Servers[at].Stays)
	}
	for _, reason := range slices.Sorted(maps.Keys(pool.StuckPods)) {
		v.linef(indent+"Waiting: %s for which no server can be bought (%s)", text.Count(pool.StuckPods[reason], "pod"), reason)
	}
	groups, servers := map[string]status.Group{}, map[[2]string]int{}
	for _, g := range pool.Groups {
		groups[g.ID] = g
		servers[[2]string{g.ServerType, g.Location}] += g.TargetSize
	}
	offerings := slices.DeleteFunc(slices.Clone(pool.Groups), func(g status.Group) bool { return !g.Offered })
	v.table(indent, []string{"TYPE", "LOCATION", "SERVERS", "CAN BE BOUGHT"}, rows(offerings, func(g status.Group) []string {
		return []string{g.ServerType, g.Location, strconv.Itoa(servers[[2]string{g.ServerType, g.Location}]), v.canBeBought(g)}
	}))
	v.table(indent, []string{"SERVER", "ID", "TYPE", "LOCATION", "STATE", "NODE", "PODS", "FULL", "AGE", "ADDRESSES", "NOTE"}, rows(pool.Servers, func(s status.Server) []string {
		return server(s, groups[s.Group])
	}))
	v.table(indent, []string{"FAILURE", "SERVER", "REASON", "MESSAGE"}, rows(pool.Failures, func(f status.Failure) []string {
		return []string{v.ago(f.Time), f.Server, string(f.Reason), v.once(f.Message)}
	}))
}

func (v *view) cost(c status.Cost) string {
	line := cost(c.HourlyCost, c.MonthlyCost, v.Currency)
	if c.MonthlySurcharge > 0 {
		line += fmt.Sprintf(", of which %.2f is the surcharge for fallbacks", c.MonthlySurcharge)
	}
	if c.MaxMonthlyCost != nil {
		line += fmt.Sprintf(" (cap %.2f)", *c.MaxMonthlyCost)
	}
	return line
}

func (v *view) canBeBought(group status.Group) string {
	switch gate := group.Gate; {
	case gate.Reason == status.Fallback:
		return "yes, for pods that need it"
	case gate.Reason != "" && group.Buyable:
		return "yes, but " + gate.Message
	case !gate.Until.IsZero():
		return fmt.Sprintf("not for another %s, since %s: %s", duration.HumanDuration(max(0, gate.Until.Sub(v.Time))), gate.Reason.InWords(), v.once(gate.Message))
	case gate.Reason != "":
		return fmt.Sprintf("no, since %s: %s", gate.Reason.InWords(), v.once(gate.Message))
	case gate.Headroom == 0:
		return "no, since the pool is at its maximum"
	}
	return "yes"
}

func (v *view) once(cause string) string {
	if v.said[cause] {
		return "see above"
	}
	v.said[cause] = true
	return cause
}

func server(s status.Server, group status.Group) []string {
	pods, full := "-", "-"
	if load := s.Load; load != nil {
		pods, full = strconv.Itoa(load.Pods), fmt.Sprintf("%d%%", int(100*explain.Utilization(load)))
	}
	return []string{
		s.Name, cmp.Or(when(s.ID != 0, strconv.FormatInt(s.ID, 10)), "-"), group.ServerType, group.Location, string(s.State), cmp.Or(string(s.Node), "-"),
		pods, full, age(s.AgeSeconds), addresses(s.IPv4, s.IPv6, s.PrivateIP),
		notes(
			when(s.Kept, "unneeded, but paid until "+s.PaidUntil.UTC().Format("15:04 MST")),
			cmp.Or(s.Replacement, when(s.Outdated, "out of date ("+strings.Join(s.Differs, ", ")+")")),
			when(!s.StaysWithPool && !strings.Contains(s.Replacement, s.Stays), "stays, because "+s.Stays),
			when(s.FailedDrains > 0, text.Count(s.FailedDrains, "failed replacement")),
			s.Problem, when(s.OldPrice && s.Replacement == "", oldPrice),
		),
	}
}

func age(seconds int64) string {
	return duration.HumanDuration(time.Duration(max(0, seconds)) * time.Second)
}

func (v *view) ago(then time.Time) string {
	return duration.HumanDuration(max(0, v.Time.Sub(then))) + " ago"
}

func rows[T any](items []T, row func(T) []string) [][]string {
	var all [][]string
	for _, item := range items {
		all = append(all, row(item))
	}
	return all
}
