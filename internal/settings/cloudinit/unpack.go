package cloudinit

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// payload is what cloud-init takes from the user data.
type payload struct {
	// early holds the boothooks and bootcmd, scripts the other scripts and runcmd, and files the entries of write_files.
	early, scripts, files []file
	faults                []Finding
	// conditional is set if a Jinja template has more than one rendering, so that no finding is certain.
	conditional bool
}

func (p payload) all() []file { return slices.Concat(p.early, p.scripts, p.files) }

type unpacker struct {
	payload
	budget *budget
	parts  int
	// config holds the lists that write or run something, merged over all parts.
	config map[string][]*yaml.Node
}

func unpack(data string, b *budget) payload {
	u := &unpacker{budget: b, config: map[string][]*yaml.Node{}}
	if !b.within(len(data) <= maxUnpacked) {
		return u.payload
	}
	data = u.unwrapped(data)
	switch {
	case isMIME(data):
		u.message(data, 0)
	case strings.HasPrefix(strings.ToLower(data), "content-type: multipart/"):
		u.fault(false, "the user data is multipart but has no MIME-Version header, so cloud-init ignores it; add MIME-Version: 1.0")
	default:
		u.add(part{label: "user data", mediaType: typePlain, body: data})
	}
	u.files = append(u.writeFiles(false), u.writeFiles(true)...)
	u.early = append(u.early, u.commands("bootcmd", "/run/cloud-init/tmp")...)
	u.scripts = append(u.scripts, u.commands("runcmd", instanceScripts)...)
	return u.payload
}

func (u *unpacker) fault(certain bool, format string, args ...any) {
	u.faults = append(u.faults, Finding{Kind: Syntax, Certain: certain, Message: fmt.Sprintf(format, args...)})
}

// unwrapped undoes base64 and gzip. The Hetzner data source does not take text with a line break for base64.
func (u *unpacker) unwrapped(data string) string {
	if decoded, err := base64.StdEncoding.DecodeString(data); err == nil && !strings.ContainsAny(data, "\r\n") {
		data = string(decoded)
	}
	data = u.inflated(data)
	if forCloudInit(data) {
		return data
	}
	decoded, _ := looseBase64(data)
	decoded = u.inflated(decoded)
	if !forCloudInit(decoded) {
		return data
	}
	u.fault(false, "the user data is base64 with white space in it, or base64 twice over, which cloud-init does not decode; encode it once, on one line, with no final line break")
	return decoded
}

func (u *unpacker) inflated(data string) string {
	if plain, ok := u.budget.gunzip(data); ok {
		return plain
	}
	return data
}
