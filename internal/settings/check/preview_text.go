package check

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

// namesShown keeps the line of a large pool short. The JSON has every name.
const namesShown = 5

// lines says nothing for a nil receiver.
func (p *Preview) lines() []string {
	if p == nil || (len(p.Pools) == 0 && p.Skipped == "") {
		return nil
	}
	if p.Skipped != "" {
		return []string{"No preview, because " + p.Skipped + "."}
	}
	lines := []string{"What these settings do to the servers of " + cmp.Or(p.Cluster, "the project") + ":"}
	for _, pool := range p.Pools {
		lines = append(lines, pool.lines()...)
	}
	if p.Unlabelled > 0 {
		lines = append(lines, "This includes "+text.Count(p.Unlabelled, "server")+" without a cluster's label, which may be another cluster's.")
	}
	return lines
}

func (p PoolPreview) lines() []string {
	replaced := 0
	var details []string
	for _, c := range p.Changes {
		if c.Action == Replaced {
			replaced += len(c.Servers)
		}
		names := strings.Join(c.Servers[:min(namesShown, len(c.Servers))], ", ")
		if more := len(c.Servers) - namesShown; more > 0 {
			names += fmt.Sprintf(" and %d more", more)
		}
		details = append(details, fmt.Sprintf("    %d %s: %s", len(c.Servers), c.Action, c.Reason), "      "+names)
	}
	if p.Added > 0 {
		details = append(details, fmt.Sprintf("    %d added for the minimum", p.Added))
	}
	if p.OverMaximum > 0 {
		details = append(details, fmt.Sprintf("    %d over the maximum; a lower maximum does not remove servers", p.OverMaximum))
	}
	heading := fmt.Sprintf("  %s: %s, %d to be replaced", p.Name, text.Count(p.Servers, "server"), replaced)
	if c := p.MonthlyCost; c != nil {
		heading += fmt.Sprintf("; %.2f a month before, %.2f after", c.Before, c.After)
	}
	return append([]string{heading}, details...)
}
