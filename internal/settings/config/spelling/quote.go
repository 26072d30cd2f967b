package spelling

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// longestQuote is one short of an API token.
const longestQuote = 63

// User data can hold anything, so these are the forms that may be shown.
var nameForms = regexp.MustCompile(`^(?:` + strings.Join([]string{
	`(?:[\w.,+@[:^ascii:]-][\w.,+@%/[:^ascii:]-]*)?`, // one word
	`\pL\p{Ll}*[ \t]\pL\p{Ll}*`,                      // two plain words
	`[\d.,:]+ ?[a-zA-Z%]{0,8}`,                       // an amount
	`\$\{[\w.]+\}|\$[A-Z_]+|<[\w-]+>`,                // a placeholder
}, "|") + `)$`)

var longRun = regexp.MustCompile(`[[:alnum:]]{16,}`)

// NameLike reports whether text could be a name or an amount, however mistyped.
// Commands, assignments and URLs, as in a stray line of user data, cannot.
func NameLike(text string) bool { return nameForms.MatchString(strings.TrimSpace(text)) }

// Quote quotes a value for a message. Of one that may be a token or user data
// in the wrong place, it gives only the size.
func Quote(text string) string {
	if len(text) > longestQuote || !NameLike(text) || slices.ContainsFunc(longRun.FindAllString(text, -1), looksRandom) {
		return fmt.Sprintf("a text of %d bytes", len(text))
	}
	return strconv.Quote(text)
}

func looksRandom(run string) bool {
	return strings.ContainsFunc(run, unicode.IsDigit) && strings.ContainsFunc(run, unicode.IsLetter)
}
