package sim

import (
	"slices"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

// rate is a net price in euros. The zero rate means "not sold".
type rate struct{ hourly, monthly float64 }

type typeSpec struct {
	id                  int64
	name                string
	cores, memory, disk int
	rates               [3]rate // by region
}

// typeSpecs is Hetzner's range of November 2026. The ids of cax21 to cax41
// and of cx22, and the price of cx22, are not on record and only plausible.
var typeSpecs = []typeSpec{
	{22, "cpx11", 2, 2, 40, [3]rate{america: {0.0280, 17.49}}},
	{23, "cpx21", 3, 4, 80, [3]rate{america: {0.0513, 31.99}}},
	{24, "cpx31", 4, 8, 160, [3]rate{america: {0.1001, 62.49}}},
	{25, "cpx41", 8, 16, 240, [3]rate{america: {0.1931, 120.49}}},
	{26, "cpx51", 16, 32, 360, [3]rate{america: {0.3814, 237.99}}},
	{45, "cax11", 2, 4, 40, [3]rate{{0.0096, 5.99}}},
	{93, "cax21", 4, 8, 80, [3]rate{{0.0168, 10.49}}},
	{94, "cax31", 8, 16, 160, [3]rate{{0.0336, 20.99}}},
	{95, "cax41", 16, 32, 320, [3]rate{{0.0657, 40.99}}},
	{96, "ccx13", 2, 8, 80, [3]rate{{0.0689, 42.99}, {0.0697, 43.49}, {0.0865, 53.99}}},
	{97, "ccx23", 4, 16, 160, [3]rate{{0.1378, 85.99}, {0.1402, 87.49}, {0.1739, 108.49}}},
	{98, "ccx33", 8, 32, 240, [3]rate{{0.2219, 138.49}, {0.2259, 140.99}, {0.2796, 174.49}}},
	{99, "ccx43", 16, 64, 360, [3]rate{{0.4423, 275.99}, {0.4479, 279.49}, {0.5465, 340.99}}},
	{100, "ccx53", 32, 128, 600, [3]rate{{0.8550, 533.49}, {0.8630, 538.49}, {1.0449, 651.99}}},
	{101, "ccx63", 48, 192, 960, [3]rate{{1.3678, 853.49}, {1.3782, 859.99}, {1.6610, 1036.49}}},
	{104, "cx22", 2, 4, 40, [3]rate{{0.0060, 3.79}}},
	{108, "cpx12", 1, 2, 40, [3]rate{{0.0184, 11.49}, {}, {0.0248, 15.49}}},
	{109, "cpx22", 2, 4, 80, [3]rate{{0.0312, 19.49}, {}, {0.0425, 26.49}}},
	{110, "cpx32", 4, 8, 160, [3]rate{{0.0569, 35.49}, {}, {0.0785, 48.99}}},
	{111, "cpx42", 8, 16, 320, [3]rate{{0.1114, 69.49}, {}, {0.1498, 93.49}}},
	{112, "cpx52", 12, 24, 480, [3]rate{{0.1610, 100.49}, {}, {0.2155, 134.49}}},
	{113, "cpx62", 16, 32, 640, [3]rate{{0.2083, 129.99}, {}, {0.2756, 171.99}}},
	{114, "cx23", 2, 4, 40, [3]rate{{0.0088, 5.49}}},
	{115, "cx33", 4, 8, 80, [3]rate{{0.0136, 8.49}}},
	{116, "cx43", 8, 16, 160, [3]rate{{0.0256, 15.99}}},
	{117, "cx53", 16, 32, 320, [3]rate{{0.0473, 29.49}}},
	{118, "cpx02", 1, 1, 20, [3]rate{{0.0096, 5.99}, {}, {0.0120, 7.49}}},
}

// longAgo dates what is older than any test. A synctest clock starts in the
// year 2000, so true dates would lie in its future.
var longAgo = time.Date(1999, time.January, 1, 0, 0, 0, 0, time.UTC)

// offer is a server type in one location.
type offer struct {
	location    *location
	rate        rate
	unavailable bool
	retired     *schema.DeprecationInfo
}

// soldAt is true until the day on which an announced end comes.
func (o offer) soldAt(now time.Time) bool {
	return o.retired == nil || now.Before(o.retired.UnavailableAfter)
}

type serverType struct {
	resource
	spec    typeSpec
	offers  []offer
	removed bool
	// json is emptied by every change.
	json []byte
}

func newServerType(spec typeSpec) *serverType {
	t := &serverType{resource: resource{ID: spec.id, Name: spec.name}, spec: spec, removed: spec.name == "cx22"}
	onlyAmerica := spec.rates[europe] == rate{}
	for _, l := range locations {
		switch r := spec.rates[l.region]; {
		case r != rate{}:
			t.offers = append(t.offers, offer{location: l, rate: r})
		case onlyAmerica:
			// Retired locations stay listed, price and all.
			t.offers = append(t.offers, offer{
				location: l, rate: spec.rates[america], unavailable: true,
				retired: &schema.DeprecationInfo{Announced: longAgo, UnavailableAfter: longAgo},
			})
		}
	}
	return t
}

func (t *serverType) architecture() hcloud.Architecture {
	if strings.HasPrefix(t.Name, "cax") {
		return hcloud.ArchitectureARM
	}
	return hcloud.ArchitectureX86
}

func (t *serverType) cpuType() hcloud.CPUType {
	if strings.HasPrefix(t.Name, "ccx") {
		return hcloud.CPUTypeDedicated
	}
	return hcloud.CPUTypeShared
}

func (t *serverType) offerIn(location string) *offer {
	if i := slices.IndexFunc(t.offers, func(o offer) bool { return o.location.Name == location }); i >= 0 {
		return &t.offers[i]
	}
	return nil
}

func (t *serverType) render() []byte {
	if t.json != nil {
		return t.json
	}
	out := schema.ServerType{
		ID: t.ID, Name: t.Name, Description: strings.ToUpper(t.Name), StorageType: "local",
		Cores: t.spec.cores, Memory: float32(t.spec.memory), Disk: t.spec.disk,
		CPUType: string(t.cpuType()), Architecture: string(t.architecture()), Prices: t.prices(),
	}
	for _, o := range t.offers {
		out.Locations = append(out.Locations, schema.ServerTypeLocation{
			ID: o.location.ID, Name: o.location.Name, Available: !o.unavailable, Recommended: !o.unavailable,
			DeprecatableResource: schema.DeprecatableResource{Deprecation: o.retired},
		})
	}
	t.json = encode(struct {
		schema.ServerType
		Deprecated      removedField `json:"deprecated,omitzero"`
		IncludedTraffic removedField `json:"included_traffic,omitzero"`
	}{ServerType: out})
	return t.json
}

func (c *Cloud) listServerTypes(req *call) reply {
	return list(req, "server_types", c.catalog.listed(), (*serverType).render)
}

func (c *Cloud) getServerType(req *call) reply {
	if t, ok := byID(c.catalog.types, req.ID); ok && t.removed && c.opts.Deviations.RemovedTypesUnpriced {
		bare := serverType{resource: t.resource, spec: t.spec}
		return one("server_type", bare.render())
	}
	return get(req, "server_type", c.catalog.types, (*serverType).render)
}
