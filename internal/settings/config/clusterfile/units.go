package clusterfile

import (
	"errors"
	"math"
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

func (a *Amount) parse(text string) error {
	amount, err := spelling.Amount(text)
	*a = Amount(math.Round(amount * float64(model.Unit)))
	return err
}

// Days is a set of days of the week.
type Days schedule.Days

func (d *Days) parse(text string) error {
	days, err := spelling.Days(text)
	*d = Days(days)
	return err
}

// Clock is a time of day.
type Clock struct {
	At schedule.Clock
	// BareHour is set for a number alone, such as 5, which may be meant as 5pm.
	BareHour bool
}

func (c *Clock) parse(text string) (err error) {
	c.At, err = spelling.Clock(text)
	c.BareHour = len(strings.TrimSpace(text)) == 1
	return err
}

// Zone is the IANA name of a time zone.
type Zone string

func (z *Zone) parse(text string) error {
	name, err := spelling.Zone(text)
	*z = Zone(name)
	return err
}

// Limit is a time span with a unit, or zero for never.
type Limit time.Duration

func (l *Limit) parse(text string) error {
	span, err := spelling.Limit(text)
	*l = Limit(span)
	return err
}

// Age is a Limit on the age of a node.
type Age time.Duration

func (a *Age) parse(text string) error {
	age, err := spelling.Limit(text)
	if age > 0 && age < time.Hour {
		return errors.New("an age of at least 1h, such as 30d, because younger nodes would be replaced without end and each new server is billed for a whole hour")
	}
	*a = Age(age)
	return err
}

// Selector is a label selector. Its terms may also be written as a list.
type Selector string

func (s *Selector) parse(text string) error { //nolint:unparam // It implements scalar.
	*s = Selector(strings.TrimSpace(text))
	return nil
}
