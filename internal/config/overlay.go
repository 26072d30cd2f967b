package config

import (
	"regexp"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/config/clusterfile"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// overlayPath tells a path from JSON, YAML and base64 of either, none of which starts or ends so.
var overlayPath = regexp.MustCompile(`^(\.{0,2}/[^\n]*|[^\s{:]+\.\w+)$`)

// applyOverlay merges a partial config over one that an installer has generated.
func (l *loader) applyOverlay(source poolSource) (poolSource, bool) {
	if l.env(envOverlay) == "" {
		return source, true
	}
	from, data, ok := envOverlay, []byte(l.raw(envOverlay)), true
	if overlayPath.MatchString(l.env(envOverlay)) {
		if data, ok = l.readFile(envOverlay); !ok {
			return source, false
		}
		from, l.cfg.OverlayText = l.fileName(envOverlay), model.Secret(data)
	}
	overlay, ok := l.parseConfig(from, data)
	source.file = clusterfile.OverlayFile(source.file, overlay.file)
	for name, problems := range source.problems {
		if ok {
			overlay.problems[name] = append(problems, overlay.problems[name]...)
		}
	}
	source.problems = overlay.problems
	return source, ok
}
