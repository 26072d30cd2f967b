package spelling

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/schedule"
)

func assertReads[T any](t *testing.T, parse func(string) (T, error), good map[string]T, bad ...string) {
	t.Helper()
	for text, want := range good {
		got, err := parse(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range bad {
		_, err := parse(text)
		assert.Error(t, err, text)
	}
}

func TestLists(t *testing.T) {
	for _, text := range []string{"cx33,ash", " cx33 , ash, ", "cx33; ash", "cx33\r\nash\n", `["cx33", 'ash']`, "cx33 ash", "cx33 / ash"} {
		assert.Equal(t, []string{"cx33", "ash"}, Names(text), text)
	}
	assert.Equal(t, []string{"my key", "ci"}, List("my key, ci"))
	assert.Equal(t, []string{"cx33 join abc123"}, Names("cx33 join abc123"))
}

func TestAmount(t *testing.T) {
	assertReads(t, Amount, map[string]float64{
		"400": 400, "€400": 400, "400\u00a0€": 400, "EUR 400": 400, "400 Euro": 400, "$49.5": 49.5, "400,- €": 400, "€400/month": 400,
		"120,50": 120.5, "4.005E+02": 400.5, "1,5e3": 1500, "1.5k": 1500, "0.500": 0.5, "1500.000": 1500,
		"1,500.25": 1500.25, "1.500,25": 1500.25, "1 500": 1500, "1'500.00": 1500, "1_500": 1500, "1,000,000": 1e6,
	}, "", "€", "-5", "1,500", "€1.500", "1,50,0", "1.500.25", "1,500.000,5", "1 50", "£400", "400/hour", "1e99", "NaN", "0x10")
}

func TestLimit(t *testing.T) {
	assertReads(t, Limit, map[string]time.Duration{
		"Never": 0, "OFF": 0, "0": 0, "20m": 20 * time.Minute, "20 Min": 20 * time.Minute, "1H30M": 90 * time.Minute, "2W": 14 * day, "1 Month": 30 * day,
	}, "1M", "6 M", "1.5M", "1M15d", "30", "1,5", "true", "P30D")
}

func TestClock(t *testing.T) {
	assertReads(t, Clock, map[string]schedule.Clock{
		"07:00": 420, "7": 420, "7am": 420, "7 A.M.": 420, "7:30pm": 1170, "7:30:00\u202fPM": 1170, "19.30": 1170, "19h30": 1170, "19h": 1140,
		"12am": 0, "12:15 am": 15, "12pm": 720, "Noon": 720, "midnight": 0, "24:00": 1440,
	}, "", "13pm", "24:01", "7:60", "7.5", "0700", "420", "7:00:30")
}

func TestDays(t *testing.T) {
	const work, weekend = 0b0111110, 0b1000001
	assertReads(t, Days, map[string]schedule.Days{
		"Mon-Fri": work, "monday – FRIDAY": work, "Weekdays": work, "working days": work, "Mon to Fri": work, "Mon..Fri": work, "Mon.-Fri.": work,
		"Sat, Sun": weekend, "weekend": weekend, "Saturdays and Sundays": weekend, "Sat/Sun": weekend, "Sat & Sun": weekend,
		"daily": schedule.EveryDay, "every day": schedule.EveryDay, "*": schedule.EveryDay,
		"Fri-Mon": 0b1100011, "Tues": 0b100, "Weds Thurs": 0b11000, "weekdays, Sat": 0b1111110,
	}, "", "S", "1-5", "Mon-", "Mon-Wed-Fri", "Montag", "weekdays except Fri")
}

func TestZone(t *testing.T) {
	assertReads(t, Zone, map[string]string{
		"europe/berlin": "Europe/Berlin", "AMERICA/NEW_YORK": "America/New_York", "America/New York": "America/New_York", "utc": "UTC", "cet": "CET",
		"us/eastern": "US/Eastern", "etc/utc": "Etc/UTC", "america/port-au-prince": "America/Port-au-Prince", "UTC+2": "Etc/GMT-2", "-05:00": "Etc/GMT+5",
	}, "Berlin", "local", "CEST", "UTC+30", "../etc/passwd")
}
