package cloudinit

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/finding"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/limit"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/shell"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/unpack"
)

var (
	comment = regexp.MustCompile(`(?m)^[ \t]*#.*$`)
	// labelOption matches the kubelet's labels as a flag, as a key with a value or a list, and as kubeadm's name and value.
	labelOption = regexp.MustCompile(`node-labels?\+?["']?(?::[ \t]*(?:\r?\n[ \t]*- .*)+|:[ \t]*\[.*\]|\s+value:.*|[=: ][ \t]*\S+)`)
	// reservedKey matches a label's key in Kubernetes' own namespaces.
	reservedKey = regexp.MustCompile(`[\s"'=,\[]((?:[a-z0-9-]+\.)*(?:kubernetes|k8s)\.io)/([\w.-]+)`)
	// fetches matches user data that may get its settings from where we cannot look.
	fetches = regexp.MustCompile(`(?m)^#include|[A-Za-z0-9+/]{200}|NodeupConfig|ConfigServer`)
)

// kubeletLabels are those in Kubernetes' namespaces that a kubelet may give itself.
const kubeletLabels = `kubernetes.io/hostname kubernetes.io/os kubernetes.io/arch beta.kubernetes.io/os beta.kubernetes.io/arch ` +
	`beta.kubernetes.io/instance-type topology.kubernetes.io/zone topology.kubernetes.io/region ` +
	`failure-domain.beta.kubernetes.io/zone failure-domain.beta.kubernetes.io/region`

func scriptsOf(p unpack.Payload) []unpack.Script {
	scripts := slices.Concat(p.Boothooks, p.Bootcmd, p.Scripts, p.Runcmd)
	for _, f := range slices.Concat(p.Files, p.DeferredFiles) {
		scripts = append(scripts, unpack.Script{Path: f.Path, Text: f.Content, Source: &finding.Source{Name: textutil.Printable(f.Path)}})
	}
	return scripts
}

func mistakes(p unpack.Payload, budget *limit.Budget) (findings []Finding) {
	for _, s := range scriptsOf(p) {
		inPieces := slices.ContainsFunc(slices.Concat(p.Files, p.DeferredFiles), func(f unpack.File) bool { return f.Append && f.Path == s.Path })
		if !inPieces {
			findings = append(findings, shell.Mistakes(s.Text, s.Source, strings.HasPrefix(s.Path, unpack.InstanceScripts+"/"), budget)...)
		}
		if strings.Contains(s.Text, "node-label") && budget.Read(s.Text) {
			findings = append(findings, refusedLabels(s)...)
		}
	}
	return findings
}

func refusedLabels(s unpack.Script) (findings []Finding) {
	for _, option := range labelOption.FindAllString(comment.ReplaceAllString(s.Text, ""), -1) {
		for _, key := range reservedKey.FindAllStringSubmatch(option, -1) {
			domain := "." + key[1]
			if !strings.HasSuffix(domain, ".node.kubernetes.io") && !strings.HasSuffix(domain, ".kubelet.kubernetes.io") && !textutil.OneOf(key[1]+"/"+key[2], kubeletLabels) {
				return []Finding{{Kind: finding.Label, Message: fmt.Sprintf(
					"%s gives the kubelet a label under %s, with which it refuses to start; use a prefix of your own, or node.kubernetes.io", s.Source.Name, key[1])}}
			}
		}
	}
	return findings
}

// Text returns the user data with all that cloud-init unpacks from it, and whether that is all there is to read.
func Text(userData []byte) (text string, readable bool) {
	scripts := scriptsOf(unpack.UserData(string(userData), true, limit.NewBudget()))
	parts := []string{string(userData)}
	for _, s := range scripts {
		parts = append(parts, s.Text)
	}
	opaque := slices.ContainsFunc(parts[min(1, len(scripts)):], fetches.MatchString)
	return strings.Join(parts, "\n"), utf8.Valid(userData) && !opaque
}
