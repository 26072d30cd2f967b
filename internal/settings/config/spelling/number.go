package spelling

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
)

// The exported patterns of this package describe text in lower case. The JSON Schema
// is built from them, so they use only syntax that Go and JavaScript share.
const (
	// NumberPattern matches all that Number reads, and a little more.
	NumberPattern = `\+?[.,]?\d(?:[\d.,_'’ ` + wideSpaces + `]*\d)?\.?(?:e[+-]?\d\d?)?`
	// AmountPattern captures the number, and the k that stands for thousands.
	AmountPattern = `(?:` + currency + space + `)?(` + NumberPattern + `)(?:[.,][-–]|(k))?(?:` + space + currency + `)?` +
		`(?:` + space + `(?:/|per )` + space + `mo(?:nth)?)?`

	currency = `(?:€|\$|us\$|eur|euros?|usd|dollars?)`
	// wideSpaces are the no-break and thin spaces that spreadsheets put into numbers.
	wideSpaces = "\u00a0\u202f\u2009"
	space      = `[ ` + wideSpaces + `]*`
)

var (
	plainNumber = whole(`(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d\d?)?`)
	// groupedNumber captures the whole part, its last separator, the decimal mark and the decimals.
	groupedNumber = whole(`([1-9]\d{0,2}(?:([.,_'’ ` + wideSpaces + `])\d{3})+)(?:([.,])(\d+))?`)
	// ambiguousNumber is 1.500 or 1,500, each of which is one and a half in some countries.
	ambiguousNumber = whole(`[1-9]\d{0,2}[.,]\d{3}`)
	amountForm      = whole(AmountPattern)

	errNumber = errors.New("a number such as 1500 or 49.50")
	errAmount = errors.New("a monthly amount such as 1500, 49.50 or €400")
	errMark   = errors.New("a number with no mark between thousands, such as 1500 or 1.50, because a mark before three digits can be read in two ways")
)

// whole compiles a pattern that must match all of a text.
func whole(pattern string) *regexp.Regexp { return regexp.MustCompile(`^(?:` + pattern + `)$`) }

func lower(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

// Number reads a number that is not negative, such as 120.5, 120,50, 1.500,00 or 4.005E+02.
func Number(text string) (float64, error) {
	text = strings.TrimPrefix(lower(text), "+")
	switch parts := groupedNumber.FindStringSubmatch(text); {
	case ambiguousNumber.MatchString(text):
		return 0, errMark
	case plainNumber.MatchString(text):
		text = strings.Replace(text, ",", ".", 1)
	case parts != nil && parts[2] != parts[3]:
		text = strings.ReplaceAll(parts[1], parts[2], "") + "." + parts[4]
	default:
		return 0, errNumber
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0, errNumber
	}
	return number, nil
}

// Percent reads a number, and reports whether a percent sign follows it.
func Percent(text string) (number float64, marked bool, err error) {
	text, marked = strings.CutSuffix(strings.TrimSpace(text), "%")
	number, err = Number(text)
	return number, marked, err
}

// Amount reads a monthly sum of money. A currency is skipped, never converted.
func Amount(text string) (float64, error) {
	const largest = 1e9
	parts := amountForm.FindStringSubmatch(lower(text))
	if parts == nil {
		return 0, errAmount
	}
	amount, err := Number(parts[1])
	if parts[2] == "k" {
		amount *= 1000
	}
	if amount >= largest {
		return 0, errAmount
	}
	return amount, err
}
