package config

import (
	"unicode/utf8"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/cloudinit"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// maxUserData is the API's limit in bytes.
const maxUserData = 32 << 10

func (l *loader) checkUserData(report reporter, path string, userData model.Secret) {
	if len(userData) > maxUserData {
		report.errorf(model.UserDataTooLarge, "%s: the user data has %d bytes, and Hetzner takes %d at most; compress it with gzip and encode that in base64",
			path, len(userData), maxUserData)
		return
	}
	if !utf8.ValidString(string(userData)) {
		report.warnf(model.ConfigInvalid, "%s: the user data is not UTF-8, which is all that the API carries; save text as UTF-8, and encode binary data in base64 once more", path)
	}
	// Pools often share their user data.
	findings, seen := l.linted[userData]
	if !seen {
		findings = cloudinit.Lint([]byte(userData))
		l.linted[userData] = findings
	}
	for _, finding := range findings {
		severity, code := model.Warning, model.CloudInitSyntax
		if finding.Certain {
			severity = model.Error
		}
		if finding.Kind == cloudinit.Deadlock {
			code = model.CloudInitDeadlock
		}
		report.add(severity, code, "%s: %s", path, finding.Message)
	}
}
