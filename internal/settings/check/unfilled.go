package check

import (
	"fmt"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/clusterfile"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/document"
)

// unfilledSettings finds the examples' markers in the settings. The loader has searched the user data.
func unfilledSettings(cfg *model.Config) model.Findings {
	findings := unfilled("", "the network, firewall, SSH key or cluster name", fmt.Sprintln(cfg.Network, cfg.Firewall, cfg.SSHKey, cfg.ClusterName))
	for _, p := range cfg.Pools {
		// The loader has put types and locations in lower case.
		offerings := strings.ToUpper(fmt.Sprint(p.Offerings))
		settings := fmt.Sprintln(p.Name, offerings, p.Labels, p.Taints, p.ServerLabels, p.Images, p.PlacementGroup, p.PlacementGroups, p.Firewalls, p.SSHKeys, p.PrimaryIPs)
		findings = append(findings, unfilled(p.Name, "a setting of the pool", settings)...)
	}
	return findings
}

// unfilledValues finds them in the chart's values that do not become settings, such as the image.
func unfilledValues(values document.Value) (findings model.Findings) {
	for _, member := range values.Members {
		if member.Key != "config" && member.Key != "hetzner" {
			findings = append(findings, unfilled("", "a value under "+clusterfile.Join("", member.Key), allText(member.Value))...)
		}
	}
	return findings
}

func allText(value document.Value) string {
	texts := []string{value.Text}
	for _, item := range value.Items {
		texts = append(texts, allText(item))
	}
	for _, member := range value.Members {
		texts = append(texts, member.Key, allText(member.Value))
	}
	return strings.Join(texts, " ")
}

func unfilled(pool, subject, text string) model.Findings {
	markers := config.Markers(text)
	if len(markers) == 0 {
		return nil
	}
	return model.Findings{{Severity: model.Error, Code: Unfilled, Pool: pool,
		Message: fmt.Sprintf("%s still contains %s; fill in your own values", subject, strings.Join(markers, ", "))}}
}
