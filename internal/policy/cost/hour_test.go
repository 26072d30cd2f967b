package cost

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

var created = time.Date(2026, time.July, 1, 0, 17, 0, 0, time.UTC)

func TestHourEnds(t *testing.T) {
	for age, hours := range map[time.Duration]int{-time.Second: 1, 0: 1, time.Hour - 1: 1, time.Hour: 2, 25*time.Hour + 1: 26} {
		assert.Equal(t, created.Add(time.Duration(hours)*time.Hour), PaidUntil(created, created.Add(age)), age)
	}
}

func TestChargesEndAtTheMonthlyPrice(t *testing.T) {
	price, sum := model.Price{Hourly: 8800, Monthly: 5_490_000}, model.Money(0)
	for n := range 31*24 + 2 {
		sum += Charge(price, created, n+1)
	}
	assert.Equal(t, price.Monthly+2*price.Hourly, sum)
}
