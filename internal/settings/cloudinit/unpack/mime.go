package unpack

import (
	"cmp"
	"fmt"
	"io"
	"mime/quotedprintable"
	"regexp"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

// The standard library's MIME readers refuse much that Python's, which
// cloud-init uses, accepts: a missing blank line or last boundary, or an
// unquoted boundary with "=" in it.

var (
	headerLine      = regexp.MustCompile(`^([!-9;-~]*):`)
	headerParameter = regexp.MustCompile(`;\s*([\w-]+)\s*=\s*(?:"([^"]*)"|([^;]*))`)
)

func isMIME(data string) bool {
	return strings.Contains(strings.ToLower(data[:min(len(data), 4096)]), "mime-version:")
}

func (p *unpacker) message(text string, depth int) {
	if !p.budget.Within(depth <= maxPartDepth) || !p.budget.Read(text) {
		return
	}
	header, body := splitHeader(text)
	mediaType, _, _ := strings.Cut(strings.ToLower(header["content-type"]), ";")
	mediaType = cmp.Or(strings.TrimSpace(mediaType), typePlain)
	if strings.HasPrefix(mediaType, "multipart/") {
		inner := splitParts(body, parameter(header["content-type"], "boundary"))
		if len(inner) == 0 {
			p.fault(false, "the multipart user data has no part that starts with its boundary, so cloud-init finds nothing in it; check the boundary lines")
		}
		for _, text := range inner {
			p.message(text, depth+1)
		}
		return
	}
	if mediaType == "message/rfc822" {
		p.message(body, depth+1)
		return
	}
	pt := part{
		label:     fmt.Sprintf("part %d", p.parts+1),
		mediaType: mediaType,
		filename:  parameter(header["content-disposition"], "filename"),
		mergeType: cmp.Or(header["merge-type"], header["x-merge-type"]),
		body:      transferDecoded(body, header["content-transfer-encoding"]),
	}
	if pt.filename != "" {
		pt.label += " (" + textutil.Printable(pt.filename) + ")"
	}
	p.add(pt)
}

// splitHeader ends the header at the first line that is not part of one.
func splitHeader(text string) (header map[string]string, body string) {
	header = map[string]string{}
	for text != "" {
		line, rest, _ := strings.Cut(text, "\n")
		match := headerLine.FindStringSubmatch(line)
		if match == nil && !strings.HasPrefix(line, "From ") {
			if strings.TrimRight(line, "\r") == "" {
				text = rest
			}
			break
		}
		for strings.HasPrefix(rest, " ") || strings.HasPrefix(rest, "\t") {
			_, rest, _ = strings.Cut(rest, "\n")
		}
		if match != nil {
			name := strings.ToLower(match[1])
			header[name] = cmp.Or(header[name], strings.TrimSpace(text[len(match[0]):len(text)-len(rest)]))
		}
		text = rest
	}
	return header, text
}

func parameter(value, name string) string {
	for _, match := range headerParameter.FindAllStringSubmatch(value, 16) {
		if strings.EqualFold(match[1], name) {
			return strings.TrimSpace(match[2] + match[3])
		}
	}
	return ""
}

func splitParts(body, boundary string) []string {
	var parts []string
	open, last := "--"+boundary, "--"+boundary+"--"
	start, offset := -1, 0
	for line := range strings.Lines(body) {
		if trimmed := strings.TrimRight(line, " \t\r\n"); trimmed == open || trimmed == last {
			if start >= 0 {
				parts = append(parts, body[start:offset])
			}
			if trimmed == last {
				return parts
			}
			start = offset + len(line)
		}
		offset += len(line)
	}
	if start >= 0 {
		parts = append(parts, body[start:])
	}
	return parts
}

// transferDecoded leaves a body that does not decode as it is, as Python does.
func transferDecoded(body, encoding string) string {
	switch strings.ToLower(encoding) {
	case "base64":
		if decoded, ok := textutil.LooseBase64(body); ok {
			return decoded
		}
	case "quoted-printable":
		if decoded, err := io.ReadAll(quotedprintable.NewReader(strings.NewReader(body))); err == nil {
			return string(decoded)
		}
	}
	return body
}
