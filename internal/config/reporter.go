package config

import "fmt"

// manyFindings is where a fault that anchors or defaults repeat stops being listed.
const manyFindings = 1000

// reporter adds findings about one pool, or about no single pool if that is empty.
type reporter struct {
	loader *loader
	pool   string
}

func (l *loader) about(pool string) reporter { return reporter{l, pool} }

// add never drops a pool's first error of a kind, since that closes the pool.
func (r reporter) add(severity Severity, code Code, format string, args ...any) {
	l, finding := r.loader, Finding{Severity: severity, Code: code, Pool: r.pool}
	if len(l.cfg.Findings) == manyFindings {
		l.cfg.Findings = append(l.cfg.Findings, Finding{Severity: Warning, Code: ConfigInvalid,
			Message: fmt.Sprintf("after %d findings, warnings and repeated errors are left out", manyFindings)})
	}
	if len(l.cfg.Findings) > manyFindings && (severity == Warning || l.reported[finding]) {
		return
	}
	l.reported[finding] = true
	finding.Message = fmt.Sprintf(format, args...)
	l.cfg.Findings = append(l.cfg.Findings, finding)
}

func (r reporter) errorf(code Code, format string, args ...any) { r.add(Error, code, format, args...) }

func (r reporter) warnf(code Code, format string, args ...any) { r.add(Warning, code, format, args...) }
