package spelling

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/schedule"
)

// ClockPattern captures the hour, the minutes, and the a or p of a 12-hour clock.
const ClockPattern = `noon|midday|midnight|(\d\d?)(?:(?:[:.]|h)([0-5]\d)(?::00)?)?` + space + `(?:(a|p)\.?m?\.?|h|uhr)?`

var (
	clockForm = whole(ClockPattern)
	errClock  = errors.New(`a time of day such as "07:00", "19:30" or 7pm, in quotes if it has a colon`)
)

// Clock reads a time of day from 00:00 to 24:00, on a 24-hour or a 12-hour clock.
func Clock(text string) (schedule.Clock, error) {
	parts := clockForm.FindStringSubmatch(lower(text))
	switch {
	case parts == nil:
		return 0, errClock
	case parts[0] == "midnight":
		return 0, nil
	case parts[1] == "":
		return schedule.Midnight / 2, nil
	}
	hour, _ := strconv.Atoi(parts[1])
	minute, _ := strconv.Atoi(parts[2]) // Without minutes, this is 0.
	if parts[3] != "" {
		if hour > 12 {
			return 0, errClock
		}
		hour %= 12
	}
	if parts[3] == "p" {
		hour += 12
	}
	clock := schedule.Clock(hour*60 + minute)
	if clock > schedule.Midnight {
		return 0, errClock
	}
	return clock, nil
}

// dayPhrases rewrite the words that people use, in this order, as names and ranges.
var dayPhrases = []struct {
	form    *regexp.Regexp
	meaning string
}{
	{regexp.MustCompile(`\b(week|work|working|business)[ -]?days?\b`), "mon-fri"},
	{regexp.MustCompile(`\bweek[ -]?ends?\b`), "sat-sun"},
	{regexp.MustCompile(`\b(daily|every[ -]?day|all( days| week)?)\b|\*`), "mon-sun"},
	{regexp.MustCompile(`\s*(\p{Pd}|\.\.+|…|\b(to|through|thru|until|till)\b)\s*`), "-"},
	{regexp.MustCompile(`\.`), ""},
	{regexp.MustCompile(`\band\b|[&+/|\s\p{Zs}]`), ","},
}

var errDays = errors.New("days such as Mon-Fri, Sat,Sun, weekdays or weekends")

// Days reads names and ranges of days. A range may run over the end of the week.
// Numbers are refused, because schedulers disagree on which day is 1.
func Days(text string) (days schedule.Days, err error) {
	text = lower(text)
	for _, phrase := range dayPhrases {
		text = phrase.form.ReplaceAllString(text, phrase.meaning)
	}
	for _, part := range List(text) {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, last := weekday(from), weekday(to)
		if first < 0 || last < 0 {
			return 0, errDays
		}
		for days |= 1 << last; first != last; first = (first + 1) % 7 {
			days |= 1 << first
		}
	}
	if days == 0 {
		return 0, errDays
	}
	return days, nil
}

// weekday reads two or more letters of a day's name, or its plural. It returns -1 for anything else.
func weekday(name string) time.Weekday {
	name = strings.TrimSuffix(name, "s")
	for day := time.Sunday; day <= time.Saturday; day++ {
		if len(name) >= 2 && strings.HasPrefix(strings.ToLower(day.String()), name) {
			return day
		}
	}
	return -1
}
