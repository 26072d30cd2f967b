package offering_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
)

func TestDrift(t *testing.T) {
	created, cfg, cx23 := time.Unix(1e9, 0), &model.Config{}, model.Offering{ServerType: "cx23", Location: "fsn1"}
	built := model.Pool{UserData: "join v1", Images: map[model.Arch]string{model.AMD64: "debian-13"}}
	otherReference := map[model.Arch]string{model.AMD64: "role=node"}

	// Each row changes a server, its pool's settings or what its image resolves to, which agree at first.
	type state struct {
		server model.Server
		pool   model.Pool
		image  model.Image
	}
	fromUpstream := func(s *state) { s.server.Hash, s.server.Digests = "", "" }
	for name, c := range map[string]struct {
		change func(*state)
		want   []string
	}{
		"nothing":               {func(*state) {}, nil},
		"sizes":                 {func(s *state) { s.pool.MinSize, s.pool.MaxSize = 2, 9 }, nil},
		"user data":             {func(s *state) { s.pool.UserData = "join v2" }, []string{"user data"}},
		"a server label":        {func(s *state) { s.pool.ServerLabels = map[string]string{"team": "shop"} }, []string{"server labels"}},
		"keys and firewalls":    {func(s *state) { s.pool.SSHKeys, s.pool.Firewalls = []string{"ops"}, []string{"web"} }, []string{"SSH keys", "firewalls"}},
		"the type":              {func(s *state) { s.server.Offering.ServerType = "cx22" }, []string{"server type cx22 -> cx23"}},
		"the location":          {func(s *state) { s.server.Offering.Location = "hel1" }, []string{"location hel1 -> fsn1"}},
		"no digests to compare": {func(s *state) { s.pool.UserData, s.server.Digests = "join v2", "" }, []string{"settings"}},

		"a newer snapshot":               {func(s *state) { s.image.ID = 11 }, []string{"image 10 -> 11"}},
		"the newest snapshot is deleted": {func(s *state) { s.image.ID, s.server.ImageID = 9, 0 }, nil},
		"an older image by accident":     {func(s *state) { s.image.ID = 9 }, nil},
		"an older image on purpose":      {func(s *state) { s.image.ID, s.pool.Images = 9, otherReference }, []string{"image 10 -> 9"}},
		"another name for its image":     {func(s *state) { s.pool.Images = otherReference }, nil},
		"a look-up older than it":        {func(s *state) { s.image.ID, s.image.ReadAt = 11, created.Add(-time.Minute) }, nil},
		"its image was succeeded": {
			func(s *state) { s.image.ID, s.image.Created, s.server.ImageID = 11, created.Add(time.Minute), 0 }, []string{"image (deleted) -> 11"},
		},

		"upstream's, whose settings are unknown": {func(s *state) { fromUpstream(s); s.pool.UserData = "join v2" }, nil},
		"upstream's, in another location":        {func(s *state) { fromUpstream(s); s.server.Offering.Location = "hel1" }, nil},
		"upstream's, with another image":         {func(s *state) { fromUpstream(s); s.image.ID = 9 }, []string{"image 10 -> 9"}},
	} {
		s := state{
			server: model.Server{ID: 1, CreatedAt: created, Offering: cx23, ImageID: 10, Hash: model.SettingsHash(cfg, built, cx23), Digests: model.SettingDigests(cfg, built, cx23)},
			pool:   built, image: model.Image{ID: 10, Created: created.Add(-time.Hour), ReadAt: created.Add(time.Hour)},
		}
		c.change(&s)
		offers := offering.Offers{{
			Offering: cx23, Hash: model.SettingsHash(cfg, s.pool, cx23), Digests: model.SettingDigests(cfg, s.pool, cx23), Resolved: offering.Resolved{Image: s.image},
		}}
		assert.ElementsMatch(t, c.want, offers.Drift(&s.server), name)
	}
}
