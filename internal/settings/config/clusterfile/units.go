package clusterfile

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/schedule"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/spelling"
)

// Switch is a boolean.
type Switch bool

func (s *Switch) parse(text string) error {
	on, err := spelling.Bool(text)
	*s = Switch(on)
	return err
}

// Amount is money.
type Amount model.Money

// AmountPattern has two decimals at most, since 1.500 is fifteen hundred to many.
const AmountPattern = `^([0-9]{1,9})(\.([0-9]{1,2}))?$`

var amountForm = regexp.MustCompile(AmountPattern)

func (a *Amount) parse(text string) error {
	parts := amountForm.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return errors.New("an amount such as 1500 or 49.50, with no currency and no mark between thousands")
	}
	cents, err := strconv.ParseInt(parts[1]+(parts[3] + "00")[:2], 10, 64)
	*a = Amount(model.Money(cents) * model.Unit / 100)
	return err
}

// Days is a set of days of the week.
type Days schedule.Days

func (d *Days) parse(text string) error {
	days, err := schedule.ParseDays(text)
	*d = Days(days)
	return err
}

// Clock is a time of day.
type Clock schedule.Clock

func (c *Clock) parse(text string) error {
	clock, err := schedule.ParseClock(text)
	*c = Clock(clock)
	return err
}

// Zone names a time zone.
type Zone string

func (z *Zone) parse(text string) error {
	name := strings.TrimSpace(text)
	if _, err := time.LoadLocation(name); err != nil || name == "Local" {
		return errors.New("a time zone such as Europe/Berlin or UTC, in that letter case")
	}
	*z = Zone(name)
	return nil
}

// Limit is a time span with a unit, or zero for never.
type Limit time.Duration

func (l *Limit) parse(text string) error {
	text = strings.ToLower(strings.TrimSpace(text))
	if on, err := spelling.Bool(text); (err == nil && !on) || text == "never" || text == "none" {
		*l = 0
		return nil
	}
	span, err := spelling.Duration(text)
	if err != nil || spelling.BareNumber(text) {
		return errors.New("a duration with its unit, such as 20m or 30d, or never")
	}
	*l = Limit(span)
	return nil
}
