package clusterfile

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/spelling"
)

// scalar is a type that is written as text. The error says what is allowed.
type scalar interface{ parse(text string) error }

// Verbatim is text that keeps its surrounding white space.
type Verbatim string

func (v *Verbatim) parse(text string) error {
	*v = Verbatim(text)
	return nil
}

// Effect is a taint's effect, as written.
type Effect string

// Effects lists the effects that Kubernetes knows.
func Effects() []string { return []string{"NoSchedule", "PreferNoSchedule", "NoExecute"} }

// Count is a whole number from 0.
type Count int

func (c *Count) parse(text string) error { return parseWhole(c, text, 0) }

// Positive is a whole number from 1.
type Positive int

func (p *Positive) parse(text string) error { return parseWhole(p, text, 1) }

func parseWhole[T ~int](target *T, text string, least int64) error {
	// Generators that know only floats write 3.0. The wire format has 32 bits.
	n, err := spelling.Number(text)
	if err != nil || n != math.Trunc(n) || n < float64(least) || n > math.MaxInt32 {
		return errors.New("a whole number from " + strconv.FormatInt(least, 10))
	}
	*target = T(n)
	return nil
}

// Duration is a time span that may be zero.
type Duration time.Duration

func (d *Duration) parse(text string) error {
	value, err := spelling.Duration(text)
	*d = Duration(value)
	return err
}

// Timeout is a time span above zero.
type Timeout time.Duration

func (t *Timeout) parse(text string) error {
	value, err := spelling.Timeout(text)
	*t = Timeout(value)
	return err
}

// Ratio is a share from 0 to 1.
type Ratio float64

func (r *Ratio) parse(text string) error {
	value, percent, err := spelling.Percent(text)
	if percent {
		value /= 100
	}
	if err != nil || value > 1 {
		return errors.New("a number from 0 to 1, or a percentage such as 50%")
	}
	*r = Ratio(value)
	return nil
}

// Quantity is a Kubernetes quantity that is not negative.
type Quantity struct{ resource.Quantity }

// QuantityPattern bounds the digits, since a huge exponent stalls the parser.
const QuantityPattern = `([0-9]{1,18}(\.[0-9]{0,9})?|\.[0-9]{1,9}) *([mkMGT]|[KMGT]i|[eE]\+?[0-9]{1,2})?`

var quantityForm = regexp.MustCompile("^" + QuantityPattern + "$")

func (q *Quantity) parse(text string) (err error) {
	if text = strings.ReplaceAll(strings.TrimSpace(text), " ", ""); quantityForm.MatchString(text) {
		if q.Quantity, err = resource.ParseQuantity(text); err == nil {
			return nil
		}
	}
	return errors.New("a Kubernetes quantity such as 300m, 600Mi or 1Gi")
}

// parse reads key=value:Effect. The parts are checked later, like an object's.
func (t *Taint) parse(text string) error { //nolint:unparam // It implements scalar.
	pair, effect, _ := strings.Cut(text, ":")
	key, value, _ := strings.Cut(pair, "=")
	*t = Taint{Key: strings.TrimSpace(key), Value: strings.TrimSpace(value), Effect: Effect(strings.TrimSpace(effect))}
	return nil
}

func isDuration(s scalar) bool {
	switch s.(type) {
	case *Duration, *Timeout:
		return true
	}
	return false
}
