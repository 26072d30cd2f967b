package cloudinit

import (
	"errors"
	"regexp"

	"mvdan.cc/sh/v3/syntax"
)

var (
	// endsEarly matches a script that may have data after its last command.
	endsEarly = regexp.MustCompile(`(?m)(^|; )(exit|exec [^<>\d])`)
	comment   = regexp.MustCompile(`(?m)^[ \t]*#.*$`)
	// labelOption matches the kubelet's labels as a flag, as a key with a value or a list, and as kubeadm's name and value.
	labelOption = regexp.MustCompile(`node-labels?\+?["']?(?::[ \t]*(?:\r?\n[ \t]*- .*)+|:[ \t]*\[.*\]|\s+value:.*|[=: ][ \t]*\S+)`)
	// reservedKey matches a label's key in Kubernetes' own namespaces.
	reservedKey = regexp.MustCompile(`[\s"'=,\[](((?:[a-z0-9-]+\.)*(?:kubernetes|k8s)\.io)/[\w.-]+)`)
	// allowedKey matches those of them that a kubelet may give itself.
	allowedKey = regexp.MustCompile(`^((.*\.)?(node|kubelet)\.kubernetes\.io/.*|kubernetes\.io/(hostname|os|arch)|` +
		`beta\.kubernetes\.io/(os|arch|instance-type)|(topology|failure-domain\.beta)\.kubernetes\.io/(zone|region))$`)
)

const (
	brokenShell = " is not valid shell, so nothing from there on runs; look for a missing quote, bracket, fi or done, as with bash -n"
	onlyBash    = " has syntax that only bash knows, and /bin/sh is dash on this image, which stops there; put it in a script that begins with #!/bin/bash"
)

// shellSyntax warns of a script that its shell cannot read. The walker makes that an error if the script is sure to run.
func shellSyntax(f file, b *budget) []Finding {
	if !isScript(f.content) || !isShell(f.content) || !isKnown(f.content) || f.appends {
		return nil
	}
	_, brokenAt, err := parse(f.content, b)
	if brokenAt > 0 && !endsEarly.MatchString(f.content) {
		return []Finding{{Syntax, false, hop{source: f.source, line: brokenAt}.String() + brokenShell}}
	}
	if err != nil || interpreter(f.content) == "bash" {
		return nil
	}
	_, err = parseAs(syntax.LangPOSIX, f.content, b)
	feature, _ := errors.AsType[syntax.LangError](err)
	other, _ := errors.AsType[syntax.ParseError](err)
	if line := max(lineOf(feature.Pos), lineOf(other.Pos)); line > 0 {
		return []Finding{{NeedsBash, false, hop{source: f.source, line: line}.String() + onlyBash}}
	}
	return nil
}

func kubeletLabels(f file, b *budget) []Finding {
	if !b.spend(len(f.content) / 8) {
		return nil
	}
	for _, option := range labelOption.FindAllString(comment.ReplaceAllString(f.content, ""), -1) {
		for _, key := range reservedKey.FindAllStringSubmatch(option, -1) {
			if !allowedKey.MatchString(key[1]) {
				return []Finding{{Label, false, f.source.name + " gives the kubelet a label under " + key[2] +
					", with which it refuses to start; use a prefix of your own, or node.kubernetes.io"}}
			}
		}
	}
	return nil
}
