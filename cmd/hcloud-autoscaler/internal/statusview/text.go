package statusview

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/status"
)

const indent = "  "

// WriteText prints the document for a reader. Ages are counted on the provider's clock.
func (d Document) WriteText(w io.Writer) error {
	v := view{Report: d.Report}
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
}

func (v *view) provider() {
	state := "active"
	if !v.Active {
		state = "on standby (no autoscaler is using it, so its pools may be empty or out of date)"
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
	for _, note := range v.Notes {
		v.linef("Note: %s", note)
	}
	v.table("", []string{"REQUEST BUDGET", "REMAINING", "LIMIT", "RESERVE"}, rows(v.Budget, func(b status.Bucket) []string {
		return []string{b.Name, strconv.Itoa(b.Remaining), strconv.Itoa(b.Limit), strconv.Itoa(b.Reserve)}
	}))
	var findings [][]string
	for _, f := range v.Findings {
		findings = append(findings, []string{string(f.Severity), string(f.Code), f.Pool, f.Message})
	}
	v.table("", []string{"FINDING", "CODE", "POOL", "MESSAGE"}, findings)
	v.table("", []string{"SERVER OF NO KNOWN CLUSTER", "ID", "POOL", "CREATED"}, rows(v.Unclaimed, func(s status.Unclaimed) []string {
		return []string{s.Name, strconv.FormatInt(s.ID, 10), s.Pool, v.ago(s.Created)}
	}))
	if len(v.Pools) == 0 {
		v.linef("")
		v.linef("No pools.")
	}
}

func (v *view) pool(pool status.Pool) {
	since := ""
	if !pool.Since.IsZero() {
		since = " for " + duration.HumanDuration(v.Time.Sub(pool.Since))
	}
	v.linef("")
	v.linef("Pool %s: %s%s", pool.Name, pool.Phase, since)
	if pool.Removed {
		v.linef(indent + "Removed from the configuration; its servers are left as they are")
	}
	if pool.Reason != "" {
		v.linef(indent+"Reason: %s", pool.Reason)
	}
	cost := strings.TrimSpace(fmt.Sprintf("%.4f %s", pool.HourlyCost, v.Currency))
	v.linef(indent+"Size %d (min %d, max %d), %s an hour", pool.TargetSize, pool.MinSize, pool.MaxSize, cost)
	for _, note := range pool.Notes {
		v.linef(indent+"Note: %s", note)
	}
	v.table(indent, []string{"GROUP", "TYPE", "LOCATION", "SERVERS", "CAN BE BOUGHT"}, rows(pool.Groups, v.group))
	v.table(indent, []string{"SERVER", "ID", "GROUP", "STATE", "AGE", "NOTE"}, rows(pool.Servers, server))
	v.table(indent, []string{"FAILURE", "SERVER", "REASON", "MESSAGE"}, rows(pool.Failures, func(f status.Failure) []string {
		return []string{v.ago(f.Time), f.Server, string(f.Reason), f.Message}
	}))
}

func (v *view) group(group status.Group) []string {
	gate, answer := group.Gate, "yes"
	switch {
	case gate.Reason == status.Fallback:
		answer = "yes, but " + gate.Message
	case gate.Reason != "" && group.Buyable:
		answer = fmt.Sprintf("yes, but (%s) %s", gate.Reason, gate.Message)
	case !gate.Until.IsZero():
		answer = fmt.Sprintf("not for another %s (%s): %s", duration.HumanDuration(max(0, gate.Until.Sub(v.Time))), gate.Reason, gate.Message)
	case gate.Reason != "":
		answer = fmt.Sprintf("no (%s): %s", gate.Reason, gate.Message)
	case gate.Headroom == 0:
		answer = "no: the pool is at its maximum"
	}
	return []string{group.ID, group.ServerType, group.Location, strconv.Itoa(group.TargetSize), answer}
}

func server(server status.Server) []string {
	id := "-"
	if server.ID != 0 {
		id = strconv.FormatInt(server.ID, 10)
	}
	var notes []string
	if server.Outdated {
		notes = append(notes, "outdated")
	}
	if server.Problem != "" {
		notes = append(notes, server.Problem)
	}
	age := duration.HumanDuration(time.Duration(max(0, server.AgeSeconds)) * time.Second)
	return []string{server.Name, id, server.Group, string(server.State), age, strings.Join(notes, "; ")}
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
