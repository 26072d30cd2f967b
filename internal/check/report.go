package check

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

// Report is the result of a check, and its JSON form.
type Report struct {
	// Online is true if every look-up at Hetzner was made.
	Online bool `json:"online"`
	// Currency is that of all prices, which are net.
	Currency string `json:"currency,omitempty"`
	// Pools holds the pools that have no error.
	Pools    []Pool         `json:"pools"`
	Findings model.Findings `json:"findings"`

	// faulty holds the other pools, for the table.
	faulty []Pool
}

// Pool is a pool as the provider would run it.
type Pool struct {
	Name    string `json:"name"`
	MinSize int    `json:"minSize"`
	MaxSize int    `json:"maxSize"`
	// Offering is the pool's own type and location.
	Offering
	Fallbacks      []Offering        `json:"fallbacks"`
	Labels         map[string]string `json:"labels"`
	Taints         []Taint           `json:"taints"`
	ServerLabels   map[string]string `json:"serverLabels"`
	UserDataSHA256 string            `json:"userDataSHA256"`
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

// Failed reports whether a finding is an error.
func (r Report) Failed() bool { return r.count(model.Error) > 0 }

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
func describe(pool model.Pool, offerings []Offering) Pool {
	digest := sha256.Sum256([]byte(pool.UserData))
	out := Pool{
		Name: pool.Name, MinSize: pool.MinSize, MaxSize: pool.MaxSize,
		Offering: offerings[0], Fallbacks: offerings[1:],
		Labels: map[string]string{}, Taints: []Taint{}, ServerLabels: map[string]string{},
		UserDataSHA256: hex.EncodeToString(digest[:]),
	}
	maps.Copy(out.Labels, pool.Labels)
	maps.Copy(out.ServerLabels, pool.ServerLabels)
	for _, taint := range pool.Taints {
		out.Taints = append(out.Taints, Taint{taint.Key, taint.Value, string(taint.Effect)})
	}
	return out
}
