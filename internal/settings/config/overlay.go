package config

import (
	"regexp"

	"k8s.io/utils/ptr"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/clusterfile"
)

// overlayPath tells a path from JSON, YAML and base64 of either, none of which starts or ends so.
var overlayPath = regexp.MustCompile(`^(\.{0,2}/[^\n]*|[^\s{:]+\.\w+)$`)

// applyOverlay merges a partial config over one that an installer has generated.
func (l *loader) applyOverlay(source poolSource) (poolSource, bool) {
	if l.env(envOverlay) == "" {
		return source, true
	}
	from, data := envOverlay, []byte(l.raw(envOverlay))
	if overlayPath.MatchString(l.env(envOverlay)) {
		var ok bool
		if data, ok = l.readFile(envOverlay); !ok {
			return source, false
		}
		from, l.cfg.OverlayText = l.fileName(envOverlay), model.Secret(data)
	}
	overlay, ok := l.parseConfig(from, data)
	if !ok {
		return source, false
	}
	source.file = clusterfile.OverlayFile(source.file, overlay.file)
	source.overlayDefaults = ptr.Deref(overlay.file.Defaults, clusterfile.Pool{})
	for name, problems := range source.problems {
		overlay.problems[name] = append(problems, overlay.problems[name]...)
	}
	source.problems = overlay.problems
	return source, true
}
