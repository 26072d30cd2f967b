package check

import (
	"fmt"
	"regexp"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/spelling"
)

// distributions says how to recognise each way of starting a kubelet, and where it takes the cloud provider.
var distributions = []struct {
	name, remedy string
	starts       *regexp.Regexp
}{
	{"k3s", "pass --kubelet-arg=cloud-provider=external", regexp.MustCompile(`get\.k3s\.io|\bk3s[ -]agent\b|\bK3S_URL=`)},
	{"RKE2", "set cloud-provider-name: external in its config.yaml", regexp.MustCompile(`get\.rke2\.io|\brke2[ -]agent\b`)},
	{"a kubelet", "pass --cloud-provider=external to the kubelet", regexp.MustCompile(`\bkubeadm\W+join\b|\bsystemctl\b.*\b(start|restart|enable)\b.*\bkubelet\b|\bkubelet +--(kube)?config\b`)},
}

var (
	// hasProvider also accepts a value from a variable, and a kubelet that is given its provider id directly.
	hasProvider = regexp.MustCompile(`(?i)cloud[-_]provider([-_]name)?\W+(value\W+)?external|cloud[-_]provider([-_]name)?[\s"'=:]+[$` + "`" + `{]|provider-?id\b`)

	talosWorker      = regexp.MustCompile(`(?ms)^"?machine"?:.*\btype"?: "?worker\b`)
	talosHasProvider = regexp.MustCompile(`(?s)externalCloudProvider\b.*?enabled"?: true`)

	// taintOption matches the kubelet's taints as one flag, or as one key with a list.
	taintOption = regexp.MustCompile(`(?:register-with-taints|node-taint)["']?(?::(?:\s*\n[ \t]*- .*)+|:[ \t]*\[.*\]|[=: ]+\S+)`)
	taintInList = regexp.MustCompile(`[\s"'=,\[]([\w./-]+)(?:=[\w.-]*)?:(NoSchedule|PreferNoSchedule|NoExecute)\b`)
	taintName   = regexp.MustCompile(`^[\w-]+`)
)

// kubeletFindings warns of kubelet options with which a node does not join properly. The
// text is user data without comments, and readable says that no part of it is hidden.
func kubeletFindings(pool, text string, readable bool) (findings model.Findings) {
	warn := func(code model.Code, format string, args ...any) {
		findings = append(findings, model.Finding{Severity: model.Warning, Code: code, Pool: pool, Message: fmt.Sprintf(format, args...)})
	}
	if name, remedy := missingProvider(text, readable); name != "" {
		warn(NoCloudProvider, "the user data starts %s without cloud-provider=external, so Hetzner's cloud controller manager will not give the Node "+
			"its provider id and location labels; %s, unless the image does", name, remedy)
	}
	for _, option := range taintOption.FindAllString(text, -1) {
		seen := map[[2]string]int{}
		for _, match := range taintInList.FindAllStringSubmatch(taintName.ReplaceAllString(option, ""), -1) {
			taint := [2]string{match[1], match[2]}
			if seen[taint]++; seen[taint] == 2 {
				warn(model.TaintInvalid, "the user data lists two taints with the key %s and the effect %s, and a kubelet cannot register with both; keep one", spelling.Quote(match[1]), match[2])
			}
		}
	}
	return findings
}

// missingProvider names what the user data starts without a cloud provider, if anything.
func missingProvider(text string, readable bool) (name, remedy string) {
	if hasProvider.MatchString(text) {
		return "", ""
	}
	// A machine config has long certificates, but hides no settings in them.
	if talosWorker.MatchString(text) && !talosHasProvider.MatchString(text) {
		return "Talos", "set cluster.externalCloudProvider.enabled: true"
	}
	for _, d := range distributions {
		if readable && d.starts.MatchString(text) {
			return d.name, d.remedy
		}
	}
	return "", ""
}
