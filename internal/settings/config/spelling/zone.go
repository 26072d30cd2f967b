package spelling

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	zoneWord   = regexp.MustCompile(`[a-z]+`)
	zoneOffset = whole(`(?:utc|gmt)? ?([+-])0?(\d\d?)(?::?00)?`)
	// irregularZoneWords are the words in the names of zones that are not simply capitalised.
	irregularZoneWords = strings.Fields(`au es of US GB NZ GMT UTC UCT ACT LHI NSW IN
		BajaNorte BajaSur ComodRivadavia DeNoronha DumontDUrville EasterIsland McMurdo`)
)

// Zone returns the IANA name of a time zone that is written in any letter case, or as whole hours from UTC.
func Zone(text string) (string, error) {
	text = strings.TrimSpace(text)
	capitalised := zoneWord.ReplaceAllStringFunc(strings.ReplaceAll(lower(text), " ", "_"), capitaliseZoneWord)
	names := []string{capitalised, strings.ToUpper(text), text}
	if parts := zoneOffset.FindStringSubmatch(lower(text)); parts != nil {
		// The zones under Etc count westwards, so their sign is the opposite of the usual one.
		names = []string{"Etc/GMT" + map[string]string{"+": "-", "-": "+"}[parts[1]] + parts[2]}
	}
	for _, name := range names {
		if _, err := time.LoadLocation(name); err == nil && name != "Local" {
			return name, nil
		}
	}
	return "", errors.New("a time zone such as Europe/Berlin or UTC")
}

func capitaliseZoneWord(word string) string {
	if at := slices.IndexFunc(irregularZoneWords, func(known string) bool { return strings.EqualFold(known, word) }); at >= 0 {
		return irregularZoneWords[at]
	}
	return strings.ToUpper(word[:1]) + word[1:]
}
