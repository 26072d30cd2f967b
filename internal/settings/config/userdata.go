package config

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/document"
)

// maxUserData is the API's limit in bytes.
const maxUserData = 32 << 10

// hasDash matches the images on which /bin/sh is known to be dash.
var hasDash = regexp.MustCompile(`(?i)ubuntu|debian`)

func (l *loader) checkUserData(report reporter, path string, userData model.Secret, images map[model.Arch]string) {
	if len(userData) > maxUserData {
		report.errorf(model.UserDataTooLarge, "%s: the user data has %d bytes, and Hetzner takes %d at most; %s",
			path, len(userData), maxUserData, shrinkAdvice(path, []byte(userData)))
		return
	}
	if strings.HasPrefix(string(userData), "\x1f\x8b") || strings.HasPrefix(string(userData), "\x1f\ufffd") {
		report.errorf(model.ConfigInvalid, "%s: the user data is raw gzip, which would be corrupted because Hetzner's API carries only UTF-8; encode it in base64 once more", path)
		return
	}
	if !utf8.ValidString(string(userData)) {
		report.warnf(model.ConfigInvalid, "%s: the user data is not UTF-8, which is all that the API carries; save text as UTF-8, and encode binary data in base64 once more", path)
	}
	// Pools often share their user data.
	digest := sha256.Sum256([]byte(userData))
	findings, seen := l.linted[digest]
	if !seen {
		findings = l.linter.Lint([]byte(userData))
		l.linted[digest] = findings
	}
	for _, finding := range findings {
		severity, code := model.Warning, model.CloudInitSyntax
		if finding.Certain {
			severity = model.Error
		}
		switch finding.Kind {
		case cloudinit.Deadlock:
			code = model.CloudInitDeadlock
		case cloudinit.Label:
			code = model.LabelInvalid
		case cloudinit.NeedsBash:
			if !hasDash.MatchString(images[model.AMD64] + " " + images[model.ARM64]) {
				continue
			}
		case cloudinit.Syntax:
		}
		report.add(severity, code, "%s: %s", path, finding.Message)
	}
}

// shrinkAdvice advises gzip only where that would make the user data fit.
func shrinkAdvice(path string, userData []byte) string {
	const fetch = "move the large files into the image, or download them at boot"
	decoded, isBase64 := document.DecodeBase64(userData)
	if isBase64 {
		userData = decoded
	}
	var packed bytes.Buffer
	switch {
	case bytes.HasPrefix(userData, []byte("\x1f\x8b")):
		return "it is already compressed, so " + fetch
	case strings.HasSuffix(path, "cloudInitTemplate"):
		return "a template has to stay plain text, so " + fetch
	}
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write(userData) // A buffer cannot fail.
	_ = writer.Close()
	switch {
	case base64.StdEncoding.EncodedLen(packed.Len()) > maxUserData:
		return "its content is already too dense for gzip to make it fit, so " + fetch
	case isBase64:
		return "it is already base64, so decode it, compress it with gzip and encode the result"
	}
	return "compress it with gzip and encode that in base64"
}

// checkTemplate checks the longest filled-in text of each architecture. The linter
// names paths and units, so it sees each secret only in its length.
func (l *loader) checkTemplate(report reporter, path string, pool model.Pool) {
	longest := map[model.Arch]model.Secret{}
	for _, o := range pool.Offerings {
		text := pool.UserDataWith(o, func(secret model.Piece) string { return strings.Repeat("x", len(secret.Text)) })
		if arch := model.ArchOf(o.ServerType); len(text) > len(longest[arch]) {
			longest[arch] = text
		}
	}
	for _, text := range slices.Compact([]model.Secret{longest[model.AMD64], longest[model.ARM64]}) {
		if text != "" {
			l.checkUserData(report, path, text, pool.Images)
		}
	}
}
