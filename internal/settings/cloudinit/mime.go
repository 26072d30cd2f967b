package cloudinit

import (
	"cmp"
	"fmt"
	"io"
	"mime/quotedprintable"
	"regexp"
	"strings"
)

// The standard library's MIME readers refuse much that Python's, which cloud-init uses,
// accepts: a missing blank line or last boundary, or an unquoted boundary with "=" in it.
var (
	headerField       = regexp.MustCompile(`^([!-9;-~]+):(.*\n?(?:[ \t].*\n?)*)`)
	boundaryParameter = regexp.MustCompile(`(?i);\s*boundary\s*=\s*"?([ !#-:<-~]{0,200})`)
	filenameParameter = regexp.MustCompile(`(?i);\s*filename\s*=\s*"?([^";]*)`)
)

func isMIME(data string) bool {
	return strings.Contains(strings.ToLower(data[:min(len(data), 4096)]), "mime-version:")
}

func (u *unpacker) message(body string, depth int) {
	if !u.budget.within(depth <= maxPartDepth) || !u.budget.spend(20+len(body)/32) {
		return
	}
	header := map[string]string{}
	for field := headerField.FindStringSubmatch(body); field != nil; field = headerField.FindStringSubmatch(body) {
		header[strings.ToLower(field[1])] = strings.TrimSpace(field[2])
		body = body[len(field[0]):]
	}
	body = strings.TrimPrefix(strings.TrimPrefix(body, "\r"), "\n")
	mediaType, _, _ := strings.Cut(strings.ToLower(header["content-type"]), ";")
	if strings.HasPrefix(mediaType, "multipart/") {
		u.multipart(body, at(boundaryParameter.FindStringSubmatch(header["content-type"]), 1), depth)
		return
	}
	pt := part{
		label:     fmt.Sprintf("part %d", u.parts+1),
		mediaType: cmp.Or(strings.TrimSpace(mediaType), typePlain),
		filename:  at(filenameParameter.FindStringSubmatch(header["content-disposition"]), 1),
		mergeType: cmp.Or(header["merge-type"], header["x-merge-type"]),
		body:      body,
	}
	if pt.filename != "" {
		pt.label += " (" + printable(pt.filename) + ")"
	}
	switch strings.ToLower(header["content-transfer-encoding"]) {
	case "base64":
		pt.body, _ = looseBase64(body)
	case "quoted-printable":
		decoded, _ := io.ReadAll(quotedprintable.NewReader(strings.NewReader(body)))
		pt.body = string(decoded)
	}
	u.add(pt)
}

func (u *unpacker) multipart(body, boundary string, depth int) {
	body, _, _ = strings.Cut(body, "\n--"+boundary+"--")
	parts := regexp.MustCompile(`(?m)^--`+regexp.QuoteMeta(boundary)+`[ \t\r]*\n`).Split(body, maxParts+2)
	if len(parts) < 2 {
		u.fault(false, "the multipart user data has no part that starts with its boundary, so cloud-init finds nothing in it; check the boundary lines")
	}
	for _, inner := range from(parts, 1) {
		u.message(inner, depth+1)
	}
}
