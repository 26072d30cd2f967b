package health_test

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/health"
)

func at(minute int64) time.Time { return time.Unix(1e9+60*minute, 0) }

func listed(created time.Time) *server.Server {
	return new(server.Listed(model.Server{ID: 1, Name: "web-1", CreatedAt: created}, server.Labelled, created))
}

func TestPhaseAfterAScaleUpAtMinuteZero(t *testing.T) {
	for name, tc := range map[string]struct {
		then   func(*health.Clock)
		minute int64
		want   status.Phase
	}{
		"in time":               {func(*health.Clock) {}, 9, status.Scaling},
		"late":                  {func(*health.Clock) {}, 10, status.Unhealthy},
		"no demand for an hour": {func(*health.Clock) {}, 60, status.Ready},
		"still waiting":         {func(c *health.Clock) { c.Advance(at(0), at(59)) }, 60, status.Unhealthy},
		"tried again":           {func(c *health.Clock) { c.Asked(at(9)); c.Advance(at(9), at(9)) }, 10, status.Unhealthy},
		"an older server waits": {func(c *health.Clock) { c.Advance(at(-9), at(1)) }, 1, status.Unhealthy},
		"a node came":           {func(c *health.Clock) { c.NodeReady(listed(at(0)), true, at(5)) }, 10, status.Ready},
		"an old node was seen":  {func(c *health.Clock) { c.NodeReady(listed(at(-9)), false, at(5)) }, 10, status.Unhealthy},
		"one of two came":       {func(c *health.Clock) { c.NodeReady(listed(at(0)), true, at(5)); c.Advance(at(0), at(5)) }, 14, status.Scaling},
	} {
		var c health.Clock
		c.Asked(at(0))
		tc.then(&c)
		assert.Equal(t, tc.want, c.Phase(10*time.Minute, at(tc.minute)), name)
	}
}

func TestStraggler(t *testing.T) {
	var c health.Joins
	c.Add(listed(at(0)))
	assert.True(t, c.Straggler(listed(at(0).Add(30*time.Second))))
	assert.False(t, c.Straggler(listed(at(1))))
	assert.False(t, c.Straggler(new(server.Order(model.Server{}, at(0).Add(time.Second)))))
}

// Each step adds a surer sign, which must win over all before it.
func TestLikelyCause(t *testing.T) {
	s, signs := listed(at(0)), health.Signs{}
	s.Status, s.Flow = model.Running, model.PlainFlow
	s.IPv4, s.IPv6 = netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("2001:db8::1")
	for _, step := range []struct {
		add  func()
		want string
	}{
		{func() {}, "cloud-init-output.log"},
		{func() { s.IPv4 = netip.Addr{} }, "no public IPv4 address"},
		{func() { s.IPv6 = netip.Addr{} }, "no public address"},
		{func() { signs.UserDataWarnings = "odd key" }, "odd key"},
		{func() { signs.Network = "net" }, "no private address"},
		{func() { signs.UserDataErrors = "bad YAML" }, "bad YAML"},
		{func() { s.Status = model.Starting }, "not started yet"},
		{func() { s.Status = model.Off }, "switched off"},
		{func() { signs.Namesake = &model.Node{Name: "web-1"} }, "has no provider id: its kubelet lacks"},
		{func() { s.RegisteredAt = at(1) }, "never been Ready"},
		{func() { s.ID = 0 }, "rate limit"},
		{func() { signs.Delay = "maintenance" }, "maintenance"},
	} {
		step.add()
		assert.Contains(t, health.LikelyCause(s, signs), step.want)
	}
}
