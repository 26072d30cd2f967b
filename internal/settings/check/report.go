package check

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// Report is the result of a check, and its JSON form.
type Report struct {
	// Online is true if every look-up at Hetzner was made.
	Online bool `json:"online"`
	// Currency is that of all prices, which are net.
	Currency string `json:"currency,omitempty"`
	// Pools holds the pools that have no error of their own, and the partial ones.
	Pools    []Pool         `json:"pools"`
	Findings model.Findings `json:"findings"`

	// Cost is absent without prices.
	Cost *Cost `json:"cost,omitempty"`
	// MaxMonthlyCost is the cap on all pools together, if there is one.
	MaxMonthlyCost *float64 `json:"maxMonthlyCost,omitempty"`
	// Preview is absent unless the check is online.
	Preview *Preview `json:"preview,omitempty"`

	strict bool
	// faulty holds the other pools, for the table.
	faulty []Pool
}

// Cost is the monthly list price of what the provider can buy.
type Cost struct {
	// AtMin is at the pools' minima, on the cheapest of the offerings that each tries first.
	AtMin float64 `json:"atMin"`
	// WorstCase is at their maxima, on the dearest offerings, within the caps.
	WorstCase float64 `json:"worstCase"`
}

func (r *Report) addUp(cfg *model.Config) {
	if !r.Online || r.Currency == "" {
		return
	}
	within := func(most *model.Money, amount model.Money) model.Money { return min(amount, ptr.Deref(most, amount)) }
	var atMin, worst model.Money
	for _, pool := range slices.Concat(r.Pools, r.faulty) {
		if pool.State == Stopped {
			continue
		}
		spec := cfg.Pools[slices.IndexFunc(cfg.Pools, func(p model.Pool) bool { return p.Name == pool.Name })]
		var cheapest, dearest model.Money
		offerings := bought(append([]Offering{pool.Offering}, pool.Fallbacks...))
		for _, o := range offerings {
			if dearest = max(dearest, o.monthly); o.tier == offerings[0].tier {
				cheapest = min(cmp.Or(cheapest, o.monthly), o.monthly)
			}
		}
		servers := spec.MaxSize
		if servers > 0 && (spec.Replace.Outdated || spec.Replace.MaxAge > 0) {
			servers += spec.Replace.MaxSurge
		}
		atMin += within(spec.MaxMonthlyCost, cheapest*model.Money(min(spec.MinSize, spec.MaxSize)))
		worst += within(spec.MaxMonthlyCost, dearest*model.Money(servers))
	}
	r.Cost = &Cost{within(cfg.MaxMonthlyCost, atMin).Float(), within(cfg.MaxMonthlyCost, worst).Float()}
}

// Pool is a pool as the provider would run it.
type Pool struct {
	Name    string `json:"name"`
	State   State  `json:"state"`
	MinSize int    `json:"minSize"`
	MaxSize int    `json:"maxSize"`
	// Offering is the pool's own type and location.
	Offering
	Fallbacks      []Offering        `json:"fallbacks"`
	Labels         map[string]string `json:"labels"`
	Taints         []Taint           `json:"taints"`
	ServerLabels   map[string]string `json:"serverLabels"`
	UserDataSHA256 string            `json:"userDataSHA256"`
	Rules
}

// Offering is a type in a location. The fields after Image need the API.
type Offering struct {
	ServerType string `json:"serverType"`
	Location   string `json:"location"`
	// Image is the configured reference for the type's architecture.
	Image         string `json:"image"`
	ResolvedImage *Image `json:"resolvedImage,omitempty"`
	InStock       *bool  `json:"inStock,omitempty"`
	Price         *Price `json:"price,omitempty"`
	// Skipped is true if the provider cannot buy this offering as it is configured.
	Skipped bool `json:"skipped,omitempty"`

	monthly model.Money
	tier    int
	// site is the name of the location, which may be configured by its id.
	site string
}

// Image is what a reference stands for at the moment.
type Image struct {
	ID int64 `json:"id"`
	// Name is a snapshot's description, since it has no name.
	Name string `json:"name"`
}

// Price includes the public IPv4 address, if servers get one.
type Price struct {
	Hourly  float64 `json:"hourly"`
	Monthly float64 `json:"monthly"`
	// MonthlyAtMin and MonthlyAtMax are for the whole pool on this offering.
	MonthlyAtMin float64 `json:"monthlyAtMin"`
	MonthlyAtMax float64 `json:"monthlyAtMax"`
}

// Taint differs from Kubernetes' type in that an empty value is written out.
type Taint struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Effect string `json:"effect"`
}

// Failed reports whether a finding is an error, or in a strict check whether there is any.
func (r Report) Failed() bool { return r.count(model.Error) > 0 || (r.strict && len(r.Findings) > 0) }

func (r Report) count(severity model.Severity) (n int) {
	for _, f := range r.Findings {
		if f.Severity == severity {
			n++
		}
	}
	return n
}

func (r Report) hasError(pool string) bool {
	return slices.ContainsFunc(r.Findings, func(f model.Finding) bool { return f.Severity == model.Error && f.Pool == pool })
}

// describe leaves no map or list nil, so that scripts never meet a null.
func describe(pool model.Pool, offerings []Offering, state State) Pool {
	digest := sha256.Sum256([]byte(pool.UserDataFor(pool.Offerings[0])))
	out := Pool{
		Name: pool.Name, State: state, MinSize: pool.MinSize, MaxSize: pool.MaxSize,
		Offering: offerings[0], Fallbacks: offerings[1:],
		Labels: map[string]string{}, Taints: []Taint{}, ServerLabels: map[string]string{},
		UserDataSHA256: hex.EncodeToString(digest[:]), Rules: rulesOf(pool),
	}
	maps.Copy(out.Labels, pool.Labels)
	maps.Copy(out.ServerLabels, pool.ServerLabels)
	for _, taint := range pool.Taints {
		out.Taints = append(out.Taints, Taint{taint.Key, taint.Value, string(taint.Effect)})
	}
	return out
}
