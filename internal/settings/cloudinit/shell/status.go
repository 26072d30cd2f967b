package shell

import (
	"strconv"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

// status is what is known of an exit status or a condition.
type status struct {
	canPass, canFail bool
	// odds is the share of servers on which it is expected to pass. At 0 or 1
	// the other outcome may still be possible, as for a download that fails.
	odds float64
	// code is the status of a failure, or 0 if that is not known.
	code int
	// informed is set if odds come from something known, not from the
	// presumption that commands succeed.
	informed bool
	// deliberate is set for a script that fails by a test of its own, such as a
	// deadline. Under "set -e" that is a way out of a loop.
	deliberate bool
}

var (
	passed    = status{canPass: true, odds: 1}
	failed    = exitCode(1)
	undecided = status{canPass: true, canFail: true, odds: 0.5}
	likely    = status{canPass: true, canFail: true, odds: 1}
)

func exitCode(code int) status {
	if code == 0 {
		return passed
	}
	return status{canFail: true, code: code}
}

func truth(holds bool) status {
	if holds {
		return passed
	}
	return failed
}

func (s status) decided() bool { return s.canPass != s.canFail }

// evident reports whether the odds rest on something known.
func (s status) evident() bool { return s.decided() || s.informed }

func (s status) not() status {
	return status{canPass: s.canFail, canFail: s.canPass, odds: 1 - s.odds, code: 1, informed: s.informed}
}

func (s status) and(o status) status {
	return status{canPass: s.canPass && o.canPass, canFail: s.canFail || o.canFail, odds: s.odds * o.odds, code: 1, informed: s.evident() && o.evident()}
}

func (s status) or(o status) status { return s.not().and(o.not()).not() }

// mix is the status that is s on the given share of servers and o on the others.
func (s status) mix(o status, share float64) status {
	mixed := status{canPass: s.canPass || o.canPass, canFail: s.canFail || o.canFail, odds: s.odds*share + o.odds*(1-share)}
	mixed.informed = s.evident() && o.evident() && (s.informed || o.informed)
	switch {
	case !o.canFail || s.code == o.code:
		mixed.code = s.code
	case !s.canFail:
		mixed.code = o.code
	}
	return mixed
}

// text is the value of $?.
func (s status) text() string {
	switch {
	case !s.canFail:
		return "0"
	case !s.canPass && s.code != 0:
		return strconv.Itoa(s.code)
	}
	return textutil.Unknown
}
