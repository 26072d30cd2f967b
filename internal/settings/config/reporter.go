package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// manyFindings is where a fault that anchors or defaults repeat stops being listed.
const manyFindings = 1000

// reporter adds findings about one pool, or about no single pool if that is empty.
type reporter struct {
	loader *loader
	pool   string
}

func (l *loader) about(pool string) reporter { return reporter{l, pool} }

func (r reporter) add(severity model.Severity, code model.Code, format string, args ...any) {
	r.record(model.Finding{Severity: severity, Code: code, Message: fmt.Sprintf(format, args...)})
}

// record never drops a pool's first error of a kind, since that closes the pool.
func (r reporter) record(finding model.Finding) {
	l, kind := r.loader, model.Finding{Severity: finding.Severity, Code: finding.Code, Pool: r.pool}
	if len(l.cfg.Findings) == manyFindings {
		l.cfg.Findings = append(l.cfg.Findings, model.Finding{Severity: model.Warning, Code: model.ConfigInvalid,
			Message: fmt.Sprintf("after %d findings, warnings and repeated errors are left out", manyFindings)})
	}
	if len(l.cfg.Findings) > manyFindings && (finding.Severity == model.Warning || l.reported[kind]) {
		return
	}
	l.reported[kind], finding.Pool = true, r.pool
	l.cfg.Findings = append(l.cfg.Findings, finding)
}

func (r reporter) errorf(code model.Code, format string, args ...any) {
	r.add(model.Error, code, format, args...)
}

// firstErrorf reports an error of the object at path, unless one of its keys
// has an error already, from which this one would only follow.
func (r reporter) firstErrorf(path, format string, args ...any) {
	follows := slices.ContainsFunc(r.loader.cfg.Findings, func(f model.Finding) bool {
		return f.Severity == model.Error && strings.HasPrefix(f.Message, path+".")
	})
	if !follows {
		r.errorf(model.ConfigInvalid, "%s %s", path, fmt.Sprintf(format, args...))
	}
}

func (r reporter) warnf(code model.Code, format string, args ...any) {
	r.add(model.Warning, code, format, args...)
}
