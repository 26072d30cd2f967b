package model_test

import (
	"maps"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

func TestSubnetLabel(t *testing.T) {
	subnet := netip.MustParsePrefix("10.0.1.0/24")
	assert.Equal(t, "10.0.1.0_24", model.SubnetLabelValue(subnet))
	for value, want := range map[string]netip.Prefix{"10.0.1.0_24": subnet, "": {}, "10.0.1.0": {}, "10.0.1.0_33": {}} {
		assert.Equal(t, want, model.ParseSubnetLabel(value), value)
	}
}

func TestFailedDrainsLabel(t *testing.T) {
	twice := model.FailedDrains{Count: 2, Last: time.Unix(1798761600, 0)}
	assert.Equal(t, "2_1798761600", twice.String())
	for value, want := range map[string]model.FailedDrains{"2_1798761600": twice, "": {}, "2": {}, "0_1798761600": {}, "-1_1798761600": {}, "two_days": {}} {
		assert.Equal(t, want, model.ParseFailedDrains(value), value)
	}
}

func TestLabelChange(t *testing.T) {
	type labels = map[string]string
	builtWith := labels{"team": "shop"}
	own := labels{model.PoolLabel: "web", model.DigestsLabel: model.SettingDigests(&model.Config{}, model.Pool{ServerLabels: builtWith}, model.Offering{})}
	withOwn := func(others labels) labels {
		all := maps.Clone(own)
		maps.Copy(all, others)
		return all
	}
	reconfigured := model.LabelChange{Set: labels{"owner": "ops"}, DropOld: true}
	for name, c := range map[string]struct {
		change       model.LabelChange
		before, want labels
	}{
		"a label is set":                   {model.LabelChange{Set: labels{"owner": "ops"}}, builtWith, labels{"team": "shop", "owner": "ops"}},
		"a label is removed":               {model.LabelChange{Remove: []string{model.ReplacesLabel}}, labels{"team": "shop", model.ReplacesLabel: "7"}, builtWith},
		"the old serverLabels go":          {reconfigured, builtWith, labels{"owner": "ops"}},
		"a label added by hand keeps all":  {reconfigured, labels{"team": "shop", "note": "x"}, labels{"team": "shop", "note": "x", "owner": "ops"}},
		"a value edited by hand keeps all": {reconfigured, labels{"team": "data"}, labels{"team": "data", "owner": "ops"}},
	} {
		before := withOwn(c.before)
		assert.Equal(t, withOwn(c.want), c.change.Apply(before), name)
		assert.Equal(t, withOwn(c.before), before, name)
	}
}

func TestIdentityLabels(t *testing.T) {
	const uid, otherUID = "11111111-1111-1111-1111-111111111111", "22222222-2222-2222-2222-222222222222"
	both := model.Identity{Name: "prod", UID: uid}
	for identity, want := range map[model.Identity]map[string]string{
		{}:             {},
		{UID: uid}:     {"hcloud-autoscaler/cluster": uid},
		{Name: "prod"}: {"hcloud-autoscaler/cluster": "prod"},
		both:           {"hcloud-autoscaler/cluster": "prod", "hcloud-autoscaler/cluster-uid": uid},
	} {
		assert.Equal(t, want, identity.Labels(), identity)
	}
	for name, c := range map[string]struct {
		identity            model.Identity
		cluster, clusterUID string
		want                model.Match
	}{
		"from upstream":                  {both, "", "", model.Unlabelled},
		"from before the name was set":   {both, uid, "", model.SameUID},
		"from before a change of name":   {both, "old", uid, model.SameUID},
		"from a release without the UID": {both, "prod", "", model.SameName},
		"our UID is not known":           {model.Identity{Name: "prod"}, "prod", otherUID, model.SameName},
		"a neighbour with our name":      {both, "prod", otherUID, model.OtherUID},
		"a neighbour without a name":     {both, otherUID, "", model.OtherUID},
		"a neighbour with another name":  {both, "staging", otherUID, model.OtherName},
	} {
		assert.Equal(t, c.want, c.identity.Match(&model.Server{Cluster: c.cluster, ClusterUID: c.clusterUID}), name)
	}
}
