// Package spelling reads values as people write them, guesses what a typo
// meant, and quotes users' text for messages. Each kind of value has one
// parser here, which every key and variable of that kind uses.
package spelling

import (
	"errors"
	"regexp"
)

const (
	// BoolPattern matches what Bool reads.
	BoolPattern = onWords + "|" + offWords

	onWords  = `1|t|true|y|yes|on|enabled?`
	offWords = `0|f|false|n|no|off|disabled?`
)

var onForm, offForm = whole(onWords), whole(offWords)

// Bool reads a boolean in any letter case.
func Bool(text string) (bool, error) {
	on := onForm.MatchString(lower(text))
	if !on && !offForm.MatchString(lower(text)) {
		return false, errors.New("true or false (or yes, no, on, off, 1, 0)")
	}
	return on, nil
}

// FloatIDAdvice goes with FloatID.
const FloatIDAdvice = "this looks like an id that Helm has printed as a float, which matches nothing; put the id in quotes"

var floatID = regexp.MustCompile(`^\s*\d(\.\d+)?[eE]\+\d\d\s*$`)

// FloatID reports whether text has the form of 1.1223344e+07.
func FloatID(text string) bool { return floatID.MatchString(text) }
