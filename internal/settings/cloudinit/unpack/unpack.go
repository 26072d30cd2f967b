// Package unpack takes user data apart as cloud-init does, into the scripts that
// it runs and the files that it writes, and reports what cloud-init cannot read.
package unpack

import (
	"encoding/base64"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/finding"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/limit"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

// The directories from which cloud-init runs scripts.
const (
	InstanceScripts = "/var/lib/cloud/instance/scripts"
	SharedScripts   = "/var/lib/cloud/scripts"
)

const (
	maxParts     = 200
	maxPartDepth = 10
)

// Payload is what cloud-init takes from the user data.
type Payload struct {
	Boothooks, Scripts []Script
	// Bootcmd and Runcmd hold one script each, or none.
	Bootcmd, Runcmd []Script
	// Files and DeferredFiles are the entries of write_files.
	Files, DeferredFiles []File
	// Faults are the places that cloud-init cannot read.
	Faults []finding.Finding
	// HasConditions is set if a Jinja template has more than one rendering.
	HasConditions bool
}

// Script is code that cloud-init stores at Path and then runs.
type Script struct {
	Path, Text string
	Source     *finding.Source
}

// File is a decoded entry of write_files.
type File struct {
	Path, Content      string
	Executable, Append bool
}

type unpacker struct {
	Payload
	budget         *limit.Budget
	conditionsHold bool
	parts          int
	config         cloudConfig
}

// UserData unpacks data. Every condition in a Jinja template is taken to have
// the value conditionsHold.
func UserData(data string, conditionsHold bool, budget *limit.Budget) Payload {
	p := &unpacker{budget: budget, conditionsHold: conditionsHold}
	p.unpack(data)
	p.Files, p.DeferredFiles = p.writeFiles(false), p.writeFiles(true)
	p.Bootcmd = p.commands("bootcmd", "/run/cloud-init/tmp/bootcmd.sh")
	p.Runcmd = p.commands("runcmd", InstanceScripts+"/runcmd")
	return p.Payload
}

func (p *unpacker) fault(certain bool, message string) {
	if len(p.Faults) < maxParts {
		p.Faults = append(p.Faults, finding.Finding{Kind: finding.Syntax, Certain: certain, Message: message})
	}
}

func (p *unpacker) unpack(data string) {
	if !p.budget.Within(len(data) <= limit.Unpacked) {
		return
	}
	if decoded, ok := strictBase64(data); ok {
		data = decoded
	}
	data = p.inflated(data)
	if !forCloudInit(data) {
		if decoded, ok := textutil.LooseBase64(data); ok {
			if decoded = p.inflated(decoded); forCloudInit(decoded) {
				p.fault(false, "the user data is base64 with white space in it, or base64 twice over, which cloud-init does not decode; encode it once, on one line, with no final line break")
				data = decoded
			}
		}
	}
	switch {
	case isMIME(data):
		p.message(data, 0)
	case strings.HasPrefix(strings.ToLower(data), "content-type: multipart/"):
		p.fault(false, "the user data is multipart but has no MIME-Version header, so cloud-init ignores it; add MIME-Version: 1.0")
	default:
		p.add(part{label: "user data", mediaType: typePlain, body: data})
	}
}

func (p *unpacker) inflated(data string) string {
	if plain, ok := p.budget.Gunzip(data); ok {
		return plain
	}
	return data
}

// strictBase64 decodes as the Hetzner data source does: even a line break
// makes the text something other than base64.
func strictBase64(text string) (string, bool) {
	data, err := base64.StdEncoding.DecodeString(text)
	return string(data), err == nil && !strings.ContainsAny(text, "\r\n")
}
