package config

import (
	"fmt"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

func loadFormatTwo(t *testing.T) *model.Config {
	t.Helper()
	cfg := load("", vars{"HCLOUD_CLUSTER_CONFIG_FILE": "testdata/format2.yaml", "HCLOUD_NETWORK": "net", "HCLOUD_FIREWALL": "base", "HCLOUD_SSH_KEY": "admin"})
	require.Empty(t, cfg.Findings)
	require.Len(t, cfg.Pools, 2)
	return cfg
}

// Commit 8fe5839 gave these digests for the same file. They cover all that a server is
// built from, and any other would make its running servers look out of date.
func TestFormatTwoBuildsTheSameServers(t *testing.T) {
	cfg := loadFormatTwo(t)
	var labels []string
	for _, pool := range cfg.Pools {
		for i, o := range pool.Offerings {
			labels = append(labels, fmt.Sprintf("%s %v %d %s %.40s", pool.Name, o, pool.Tiers[i], model.SettingsHash(cfg, pool, o), model.SettingDigests(cfg, pool, o)))
		}
	}
	assert.Equal(t, []string{
		"db {cx33 fsn1} 0 0545e20f82830b9f 30fbe045ac56eb33399714c6b78d516fddae9f7e",
		"db {cx43 fsn1} 1 4a56875f13139119 a276e045ac56eb33399714c6b78d516fddae9f7e",
		"db {cx33 hel1} 2 9cd7e1df0aff91e8 3ecae045ac56eb33399714c6b78d516fddae9f7e",
		"web {cx23 fsn1} 0 c18660a07c4e336b efc1e8660042f10d7c2a3325b78d692caccce3b0",
		"web {cx23 nbg1} 0 2fd75669ef05894e 2b65e8660042f10d7c2a3325b78d692caccce3b0",
		"web {cax21 fsn1} 0 63a0692a1d0ece66 4315eda50042f10d7c2a3325b78d692caccce3b0",
		"web {cax21 nbg1} 0 65b13f6cc8a30554 f4abeda50042f10d7c2a3325b78d692caccce3b0",
	}, labels)
}

func TestFormatTwoKeepsItsMeaning(t *testing.T) {
	cfg := loadFormatTwo(t)
	db, web := cfg.Pools[0], cfg.Pools[1]
	reserved := func(p model.Pool) string {
		return fmt.Sprint(p.Reserved.Cpu(), p.Reserved.Memory(), p.Reserved.StorageEphemeral())
	}
	var schedule []string
	for _, w := range web.Schedule {
		schedule = append(schedule, fmt.Sprintf("%07b %d %d %s %d", w.Days, w.From, w.To, w.Zone, w.MinSize))
	}
	for key, c := range map[string]struct{ want, got any }{
		"sizes":          {[]int{1, 4, 0, 10}, []int{db.MinSize, db.MaxSize, web.MinSize, web.MaxSize}},
		"maxMonthlyCost": {[]*model.Money{new(1500 * model.Unit), nil, new(model.Money(49_500_000))}, []*model.Money{cfg.MaxMonthlyCost, db.MaxMonthlyCost, web.MaxMonthlyCost}},
		"subnetIPRange":  {[]netip.Prefix{netip.MustParsePrefix("10.0.2.0/24"), netip.MustParsePrefix("10.0.1.0/24")}, []netip.Prefix{db.Subnet, web.Subnet}},
		"reserved":       {[]string{"300m 1Gi 1Gi", "300m 600Mi 1Gi"}, []string{reserved(db), reserved(web)}},
		"maxPods":        {[]int{30, 90}, []int{db.MaxPods, web.MaxPods}},
		"readyTimeout":   {[]time.Duration{5 * time.Minute, 12 * time.Minute}, []time.Duration{db.ReadyTimeout, web.ReadyTimeout}},
		"keepPaidHour":   {[]bool{true, false}, []bool{db.KeepPaidHour, web.KeepPaidHour}},
		"placement":      {[]bool{false, true}, []bool{db.AutoPlacement, web.AutoPlacement}},
		"labels":         {map[string]string{"tier": "web", "version": "1.30"}, web.Labels},
		"taints":         {[]corev1.Taint{{Key: "dedicated", Value: "db", Effect: "NoSchedule"}, {Key: "slow", Effect: "PreferNoSchedule"}}, db.Taints},
		"schedule":       {[]string{"0111110 420 1170 Europe/Berlin 3", "1000001 0 1440 UTC 1"}, schedule},
		"replace":        {model.Replace{Outdated: true, NotReadyFor: new(90 * time.Minute), MaxAge: 720 * time.Hour, MaxSurge: 2}, web.Replace},
		"replace never":  {model.Replace{FromFallback: true, NotReadyFor: new(time.Duration(0)), MaxSurge: 2}, db.Replace},
		"autoscalingOptions": {model.Autoscaling{
			ScaleDownUtilizationThreshold: new(0.3), ScaleDownGpuUtilizationThreshold: new(0.4), ScaleDownUnneededTime: new(5 * time.Minute),
			ScaleDownUnreadyTime: new(90 * time.Second), MaxNodeProvisionTime: new(20 * time.Minute),
		}, db.Autoscaling},
	} {
		assert.Equal(t, c.want, c.got, key)
	}
}
