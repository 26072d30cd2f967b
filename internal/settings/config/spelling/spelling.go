// Package spelling reads values as people write them, guesses what a typo
// meant, and quotes users' text for messages.
package spelling

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Bool reads a boolean in any letter case.
func Bool(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "1", "t", "true", "y", "yes", "on", "enable", "enabled":
		return true, nil
	case "0", "f", "false", "n", "no", "off", "disable", "disabled":
		return false, nil
	}
	return false, errors.New("true or false (or yes, no, on, off, 1, 0)")
}

var (
	durationPart = regexp.MustCompile(`^(\d+(?:\.\d*)?|\.\d+)\s*([a-z]*)[\s,]*`)
	clockTime    = regexp.MustCompile(`^(\d+):(\d\d):(\d\d)$`)
	isoDuration  = regexp.MustCompile(`^pt?\d`)
	errDuration  = errors.New("a duration such as 10m, 90s, 1h30m or a number of minutes")
)

// Duration reads 5m, 1h 30min, 5 minutes or 00:05:00. A bare number is minutes.
func Duration(text string) (time.Duration, error) {
	rest := strings.ToLower(strings.TrimSpace(text))
	if isoDuration.MatchString(rest) {
		return 0, fmt.Errorf("%w, not ISO 8601", errDuration)
	}
	rest = clockTime.ReplaceAllString(strings.TrimPrefix(rest, "+"), "${1}h${2}m${3}s")
	total := 0.0
	for first := true; first || rest != ""; first = false {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil {
			return 0, errDuration
		}
		rest = rest[len(part[0]):]
		number, err := strconv.ParseFloat(part[1], 64)
		unit := durationUnit(part[2])
		if part[2] == "" && first && rest == "" {
			unit = time.Minute
		}
		if err != nil || unit == 0 {
			return 0, errDuration
		}
		total += number * float64(unit)
	}
	// Half the range leaves room for callers to add to it.
	if total > math.MaxInt64/2 {
		return 0, errDuration
	}
	return time.Duration(math.Round(total)), nil
}

func durationUnit(name string) time.Duration {
	switch name {
	case "ms":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return 24 * time.Hour
	}
	return 0
}

// Timeout is Duration for a value that must be above zero.
func Timeout(text string) (time.Duration, error) {
	d, err := Duration(text)
	if err == nil && d == 0 {
		err = errors.New("a duration above zero")
	}
	return d, err
}

// BareNumber reports whether a duration was written without a unit.
func BareNumber(text string) bool {
	_, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return err == nil
}

// DoubtMinutes words a warning about a bare number that was likely meant as seconds, or is empty.
func DoubtMinutes(text string) string {
	if d, err := Duration(text); err == nil && BareNumber(text) && d > time.Hour {
		return fmt.Sprintf("a number alone means minutes, so this is %.3g hours; add a unit, as in %ss", d.Hours(), strings.TrimSpace(text))
	}
	return ""
}

// FloatIDAdvice goes with FloatID.
const FloatIDAdvice = "this looks like an id that Helm has printed as a float, and names nothing; put the id in quotes"

var floatID = regexp.MustCompile(`^\s*\d(\.\d+)?[eE]\+\d\d\s*$`)

// FloatID reports whether text has the form of 1.1223344e+07.
func FloatID(text string) bool { return floatID.MatchString(text) }
