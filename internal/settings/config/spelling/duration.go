package spelling

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"
)

const (
	// DurationPattern matches what Duration reads.
	DurationPattern = `\+?(?:` + durationNumber + `|` + SpanPattern + `)`
	// SpanPattern matches a duration that has its unit.
	SpanPattern = `(?:` + durationNumber + space + `(?:` + unitNames + `)[\s,]*(?:and )?)+|\d+:\d\d:\d\d`
	// NeverPattern matches the words that switch a limit off.
	NeverPattern = `never|none|forever|unlimited|` + offWords

	durationNumber = `(?:\d+(?:\.\d*|,\d\d?)?|\.\d+)`
	unitNames      = `ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|wks?|weeks?|mos?|months?|y|yrs?|years?`
	day            = 24 * time.Hour
)

var (
	durationForm = whole(DurationPattern)
	durationPart = regexp.MustCompile(`(` + durationNumber + `)` + space + `([a-z]*)`)
	neverForm    = whole(NeverPattern)
	clockTime    = whole(`(\d+):(\d\d):(\d\d)`)
	isoDuration  = regexp.MustCompile(`^pt?\d`)
	capitalM     = regexp.MustCompile(`^[^a-zA-Z]*M(?:[^a-zA-Z]|$)`)
	errDuration  = errors.New("a duration such as 10m, 90s, 1h30m or a number of minutes")
)

// Duration reads 5m, 1h 30min, 2 weeks or 00:05:00. A bare number is minutes.
func Duration(text string) (time.Duration, error) {
	text = lower(text)
	if isoDuration.MatchString(text) {
		return 0, fmt.Errorf("%w, not ISO 8601", errDuration)
	}
	if !durationForm.MatchString(text) {
		return 0, errDuration
	}
	text = clockTime.ReplaceAllString(strings.TrimPrefix(text, "+"), "${1}h${2}m${3}s")
	total := 0.0
	for _, part := range durationPart.FindAllStringSubmatch(text, -1) {
		// The added zero keeps 1.125h from looking like a number with a mark between thousands.
		number, err := Number("0" + part[1])
		if err != nil {
			return 0, errDuration
		}
		total += number * float64(durationUnit(part[2]))
	}
	// Half the range leaves room for callers to add to it.
	if total > math.MaxInt64/2 {
		return 0, errDuration
	}
	return time.Duration(math.Round(total)), nil
}

// durationUnit takes one of unitNames, or "" for a bare number.
func durationUnit(name string) time.Duration {
	for _, unit := range []struct {
		prefix string
		length time.Duration
	}{{"ms", time.Millisecond}, {"s", time.Second}, {"h", time.Hour}, {"d", day}, {"w", 7 * day}, {"mo", 30 * day}, {"y", 365 * day}} {
		if strings.HasPrefix(name, unit.prefix) {
			return unit.length
		}
	}
	return time.Minute
}

// Timeout is Duration for a value that must be above zero.
func Timeout(text string) (time.Duration, error) {
	d, err := Duration(text)
	if err == nil && d == 0 {
		err = errors.New("a duration above zero")
	}
	return d, err
}

// Limit is Duration for a time after which nodes are replaced, and returns 0 for never.
// Such a time can be minutes or months, so its unit must be beyond doubt.
func Limit(text string) (time.Duration, error) {
	if neverForm.MatchString(lower(text)) {
		return 0, nil
	}
	if capitalM.MatchString(text) {
		return 0, errors.New("a unit such as 30d or 20min, because M can mean months or minutes")
	}
	span, err := Duration(text)
	if err != nil || bareNumber(text) {
		return 0, errors.New("a duration with its unit, such as 20m, 30d or 2w, or never")
	}
	return span, nil
}

func bareNumber(text string) bool {
	return strings.Trim(text, "0123456789.,+ \t\r\n") == ""
}

// DoubtMinutes returns a warning about a bare number that was probably meant as seconds, or "".
func DoubtMinutes(text string) string {
	if d, err := Duration(text); err == nil && bareNumber(text) && d > time.Hour {
		return fmt.Sprintf("a number alone means minutes, so this is %.3g hours; add a unit, as in %ss", d.Hours(), strings.TrimSpace(text))
	}
	return ""
}
