package cost

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

var created = time.Date(2026, time.July, 1, 0, 17, 0, 0, time.UTC)

func TestHourEnds(t *testing.T) {
	for age, want := range map[string]bool{"0s": false, "55m": false, "56m": true, "59m40s": true, "59m50s": false, "1h": false, "25h57m": true} {
		d, _ := time.ParseDuration(age)
		assert.Equal(t, want, Ending(created, 0, created.Add(d)), age)
	}
	assert.True(t, Ending(created, 200, created.Add(50*time.Minute)))
	assert.Equal(t, created.Add(time.Hour), PaidUntil(created, created.Add(-time.Second)), "our clock may be behind")
}

func TestOnlyANodeThatCouldHaveGoneHasMissedItsHour(t *testing.T) {
	now := created.Add(61 * time.Minute)
	assert.True(t, Missed(created, created.Add(58*time.Minute), now))
	assert.False(t, Missed(created, created.Add(time.Hour), now))
	assert.False(t, Missed(created, created, created.Add(30*time.Minute)))
}

func TestChargesEndAtTheMonthlyPrice(t *testing.T) {
	price, sum := model.Price{Hourly: 8800, Monthly: 5_490_000}, model.Money(0)
	for n := range 31*24 + 2 {
		sum += Charge(price, created, n+1)
	}
	assert.Equal(t, price.Monthly+2*price.Hourly, sum)
}
