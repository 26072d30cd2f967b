package check

import (
	"fmt"
	"path"
	"regexp"
	"strconv"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/document"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/spelling"
)

// mountedToken is where the chart puts the API token.
const mountedToken = "/etc/hcloud-autoscaler/token/token" //nolint:gosec // This is a path.

// inSecret matches the path at which the chart mounts a key of userDataSecret.
var inSecret = regexp.MustCompile(`^/secrets/[\w.-]+$`)

// unmountedFiles refuses each file of a template that the chart's pod will not have.
func unmountedFiles(cfg *model.Config, values document.Value) (findings model.Findings) {
	hasSecret := values.Get("userDataSecret").Text != ""
	for _, pool := range cfg.Pools {
		for _, piece := range pool.Template {
			var problem string
			switch file := path.Clean(piece.File); {
			case piece.File == "", file == mountedToken:
				continue
			case !inSecret.MatchString(file):
				problem = "the provider's pod has no such file; store it as a key of the Secret that userDataSecret names, and write @@file:/secrets/KEY@@"
			case !hasSecret:
				problem = "the chart mounts /secrets only if userDataSecret is set; set it to the name of a Secret with that key"
			default:
				continue
			}
			findings = findings.With(model.Findings{{Severity: model.Error, Code: model.ConfigInvalid, Pool: pool.Name,
				Message: fmt.Sprintf("cloudInitTemplate reads %s, but %s", quotePath(piece.File), problem)}})
		}
	}
	return findings
}

// quotePath hides a relative path that may be the secret itself, put there by mistake.
func quotePath(file string) string {
	if path.IsAbs(file) {
		return strconv.Quote(file)
	}
	return spelling.Quote(file)
}
