package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/cost"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/nodetemplate"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/replace"
)

const (
	// checkInterval is long because each order looks up what it needs anyway.
	checkInterval = time.Hour
	// recheckInterval reopens an offering within a minute of the missing thing being made.
	recheckInterval = 45 * time.Second
	// imageCheckInterval is for a pool that replaces its nodes when a new snapshot appears.
	imageCheckInterval = 2 * time.Minute
	// failedCheckPause lets the other offerings have their turn.
	failedCheckPause = 5 * time.Minute
)

type catalog struct {
	// types is keyed by name and by id. It is nil until it has been read.
	types map[string]*model.ServerType
	// typesInUse keeps the types of our servers, which Hetzner may have stopped listing.
	typesInUse map[string]*model.ServerType
	prices     model.PriceList
	// catalogFailing keeps an outage to one line in the log.
	catalogFailing bool
}

// Settings is an offering of a pool, as it was configured at one moment.
type Settings struct {
	Config   *model.Config
	Pool     model.Pool
	Offering model.Offering
	Hash     string
}

// Check is what Hetzner made of the names in an offering's settings.
type Check struct {
	// Offering has names where the configuration may have ids.
	Offering model.Offering
	Image    replace.Image
	// Firewalls holds names by id.
	Firewalls map[int64]string
	Findings  model.Findings
	// Problem joins the findings that rule a create out.
	Problem string
}

func (v *View) serverType(o model.Offering) *model.ServerType {
	return cmp.Or(v.types[o.ServerType], v.typesInUse[o.ServerType])
}

// KnowsTypeInUse reports whether TypeInUse has been given that type.
func (v *View) KnowsTypeInUse(name string) bool { return v.typesInUse[name] != nil }

// TypeInUse records the type of a listed server.
func (f *Fleet) TypeInUse(t *model.ServerType) { f.typesInUse[t.Name] = t }

// TypesRead takes in Hetzner's server types.
func (f *Fleet) TypesRead(types map[string]*model.ServerType) {
	f.types = types
	f.repriceAll()
}

// PricesRead takes in Hetzner's price list.
func (f *Fleet) PricesRead(prices model.PriceList) {
	f.prices = prices
	f.repriceAll()
}

// DueChecks returns the offerings whose names are to be looked up, so that one
// that leads nowhere is closed before a pod waits on it.
func (v *View) DueChecks(now time.Time) (due []Settings) {
	v.eachUsableOffer(func(p *Pool, o *offer) {
		if !now.Before(o.checkAt) {
			due = append(due, Settings{v.cfg, p.spec, o.Offering, o.hash})
		}
	})
	return due
}

func (v *View) eachUsableOffer(do func(*Pool, *offer)) {
	for _, p := range v.pools {
		if !p.removed && p.problems.errors == "" {
			for _, o := range p.offers {
				do(p, o)
			}
		}
	}
}

// offerWith returns nil if the settings have changed meanwhile.
func (v *View) offerWith(settings Settings) *offer {
	if p := v.byPool[settings.Pool.Name]; p != nil {
		if o := p.offerOf(settings.Offering); o != nil && o.hash == settings.Hash {
			return o
		}
	}
	return nil
}

// Checked takes in the result of a look-up.
func (f *Fleet) Checked(settings Settings, check Check, now time.Time) {
	o := f.offerWith(settings)
	if o == nil {
		return
	}
	f.logFindings(check.Findings)
	if check.Offering != o.Offering && check.Offering != o.check.Offering {
		o.group.pool.regroup = true
	}
	if o.check.Image.ID != 0 && check.Image.ID != 0 && (check.Image.ID != o.check.Image.ID || !maps.Equal(check.Firewalls, o.check.Firewalls)) {
		f.forgetFailures(o.group.pool, o)
	}
	next := checkInterval
	if check.Problem != "" {
		next = recheckInterval
	} else if settings.Pool.Replace.Outdated {
		next = imageCheckInterval
	}
	if o.check, o.checkAt = check, now.Add(next); next != checkInterval {
		f.emit(Run{Job: ReadCatalog, After: next})
	}
}

// CheckFailed records that Hetzner did not answer a look-up.
func (f *Fleet) CheckFailed(settings Settings, now time.Time) {
	if o := f.offerWith(settings); o != nil {
		o.checkAt = now.Add(failedCheckPause)
	}
}

// CatalogRead ends a round of look-ups, and returns the time until the next. Even
// one that failed ends the autoscaler's wait, since the servers are what it needs.
func (f *Fleet) CatalogRead(problem string, now time.Time) time.Duration {
	if problem != "" && !f.catalogFailing {
		f.emit(Notice{Topic: CatalogFailed, Detail: problem})
	}
	if f.catalogFailing = problem != ""; f.mode == loading && !f.listedAt.Before(f.activatedAt) {
		f.mode = active
	}
	next := checkInterval
	f.eachUsableOffer(func(_ *Pool, o *offer) { next = min(next, max(time.Second, o.checkAt.Sub(now))) })
	return next
}

// TemplateRead describes a new node of the group. The autoscaler asks only if it has no Node to copy.
func (f *Fleet) TemplateRead(g *Group) (*corev1.Node, error) {
	if g.offer != nil && g.empty() && g.offer.template == unknownTemplate {
		g.offer.template = ourTemplate
	}
	t := f.serverType(g.offering)
	if g.role == overdueGroup {
		t = nil
	} else if t == nil && f.types == nil {
		return nil, errors.New("the list of server types has not been read from Hetzner yet")
	}
	return f.template(g, t), nil
}

func (v *View) template(g *Group, t *model.ServerType) *corev1.Node {
	return g.pool.observed.Apply(nodetemplate.Node(v.cfg, g.pool.spec, g.offering, t))
}

func (v *View) price(o model.Offering, ipv4 bool) (model.Price, bool) {
	return cost.Server(v.serverType(o), o.Location, v.prices, ipv4)
}

// NodePrice prices a node by its server, or else by its labels.
func (v *View) NodePrice(node *corev1.Node) (model.Price, error) {
	offering, ipv4 := model.Offering{
		ServerType: cmp.Or(node.Labels[corev1.LabelInstanceTypeStable], node.Labels[corev1.LabelInstanceType]),
		Location:   cmp.Or(node.Labels[corev1.LabelTopologyRegion], node.Labels[corev1.LabelFailureDomainBetaRegion]),
	}, v.cfg.PublicIPv4
	if p := v.byPool[node.Labels[model.PoolLabel]]; p != nil {
		ipv4 = p.spec.PublicIPv4
	}
	if s := v.byInstanceID(node.Spec.ProviderID); s != nil && s.ID != 0 {
		offering, ipv4 = s.Offering, s.IPv4.IsValid()
	}
	price, known := v.price(offering, ipv4)
	if !known {
		return price, fmt.Errorf("price node %q: Hetzner lists no price for server type %q in %q", node.Name, offering.ServerType, offering.Location)
	}
	return price, nil
}

// LowestRates returns the lowest prices of cores and memory among the pools' offerings.
func (v *View) LowestRates() (rates cost.Rates) {
	for _, g := range v.groups {
		if price, known := v.price(g.offering, g.pool.spec.PublicIPv4); known {
			rates = rates.Lower(v.serverType(g.offering), price)
		}
	}
	return rates
}

// KnowsTypes reports whether the list of server types has been read.
func (v *View) KnowsTypes() bool { return v.types != nil }
