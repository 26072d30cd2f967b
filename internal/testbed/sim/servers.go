package sim

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

type server struct {
	resource
	serverType     *serverType
	location       *location
	image          *image
	userData       string
	sshKeys        []int64
	firewalls      []schema.ServerFirewall
	placementGroup *placementGroup
	attachments    []*attachment
	// addresses holds those that the user owns.
	addresses  []*primaryIP
	ipv4, ipv6 bool
	protected  bool
	rescue     bool
	byHand     bool

	status                 hcloud.ServerStatus
	accepted, runningSince time.Time
	actions                []*action
	fate                   Fate
	// noStockAt is the action that will fail for lack of stock.
	noStockAt Command
	// failed and stuck say how the launch went.
	failed, stuck bool
	// A server can be gone and still listed, or living and not yet listed.
	gone, listed bool
}

func (s *server) busy() bool { return slices.ContainsFunc(s.actions, (*action).running) }

// fleet holds every server that the project ever had.
type fleet struct {
	all       []*server // by id
	byID      map[int64]*server
	byName    map[string]*server
	usage     [len(quotaRules)]int
	deletions []Deletion

	// The latest listing is kept until a change, so that its pages cost no more than their size.
	listingKey string
	listing    []*server
}

func newFleet() fleet {
	return fleet{byID: map[int64]*server{}, byName: map[string]*server{}}
}

func (f *fleet) living(id int64) *server {
	if s := f.byID[id]; s != nil && !s.gone {
		return s
	}
	return nil
}

func (f *fleet) setListed(s *server, listed bool) {
	s.listed, f.listingKey = listed, ""
}

func (c *Cloud) admit(s *server) {
	c.fleet.all, c.fleet.byID[s.ID] = append(c.fleet.all, s), s
	c.fleet.claim(s)
}

// claim takes what a server holds, and release gives it back.
func (f *fleet) claim(s *server) {
	f.byName[s.Name] = s
	for _, ip := range s.addresses {
		ip.assignee = s
	}
	for i, rule := range quotaRules {
		f.usage[i] += rule.use(s)
	}
	if g := s.placementGroup; g != nil {
		g.Servers = append(g.Servers, s.ID)
	}
	for _, a := range s.attachments {
		a.network.members[a.ip] = s.ID
	}
}

func (f *fleet) release(s *server) {
	delete(f.byName, s.Name)
	for i, rule := range quotaRules {
		f.usage[i] -= rule.use(s)
	}
	if g := s.placementGroup; g != nil {
		g.Servers = slices.DeleteFunc(g.Servers, func(id int64) bool { return id == s.ID })
	}
	for _, a := range s.attachments {
		delete(a.network.members, a.ip)
	}
}

func (c *Cloud) getServer(req *call) reply {
	s := c.fleet.living(req.ID)
	if s == nil {
		return notFound("server").reply()
	}
	return one("server", c.renderServer(s))
}

// updateServer replaces all labels if the request has any.
func (c *Cloud) updateServer(req *call) reply {
	body, malformed := decodeBody[schema.ServerUpdateRequest](req)
	s := c.fleet.living(req.ID)
	switch {
	case malformed != nil:
		return malformed.reply()
	case s == nil:
		return notFound("server").reply()
	case body.Name != "" && body.Name != s.Name:
		return invalidField("name", "the simulator renames no server").reply()
	case body.Labels != nil:
		if refusal := checkLabels(*body.Labels); refusal != nil {
			return refusal.reply()
		}
		c.relabel(s, *body.Labels)
	}
	return one("server", c.renderServer(s))
}

func (c *Cloud) relabel(s *server, labels map[string]string) {
	s.Labels = c.newResource(s.ID, s.Name, labels).Labels
	c.fleet.listingKey = ""
}

func (c *Cloud) listServers(req *call) reply {
	f := &c.fleet
	query := maps.Clone(req.query)
	query.Del("page")
	if key := "?" + query.Encode(); key != f.listingKey {
		listing, refusal := choose(query, filter(f.all, func(s *server) bool { return s.listed }))
		if refusal != nil {
			return refusal.reply()
		}
		f.listingKey, f.listing = key, listing
	}
	servers := f.listing
	if query.Has("status") {
		servers = filter(servers, func(s *server) bool { return allows(query, "status", string(s.status)) })
	}
	return paginate(req, "servers", servers, func(page []*server) []byte {
		return encodeAll(omit(c, req, page), c.renderServer)
	})
}

// serverJSON differs from the SDK's type in having null for a missing address.
type serverJSON struct {
	*resource
	Status    hcloud.ServerStatus `json:"status"`
	PublicNet struct {
		IPv4        *schema.ServerPublicNetIPv4 `json:"ipv4"`
		IPv6        *schema.ServerPublicNetIPv6 `json:"ipv6"`
		FloatingIPs [0]int64                    `json:"floating_ips"`
		Firewalls   []schema.ServerFirewall     `json:"firewalls"`
	} `json:"public_net"`
	PrivateNet      []schema.ServerPrivateNet `json:"private_net"`
	Protection      schema.ServerProtection   `json:"protection"`
	PlacementGroup  *placementGroup           `json:"placement_group"`
	PrimaryDiskSize int                       `json:"primary_disk_size"`
	IncludedTraffic int64                     `json:"included_traffic"`
	OutgoingTraffic int64                     `json:"outgoing_traffic"`
	IngoingTraffic  int64                     `json:"ingoing_traffic"`
	BackupWindow    *string                   `json:"backup_window"`
	ISO             *schema.ISO               `json:"iso"`
	RescueEnabled   bool                      `json:"rescue_enabled"`
	// Locked stays false while actions run, as it does at Hetzner.
	Locked        bool     `json:"locked"`
	Volumes       [0]int64 `json:"volumes"`
	LoadBalancers [0]int64 `json:"load_balancers"`
}

func (c *Cloud) renderServer(s *server) []byte {
	out := serverJSON{
		resource: &s.resource, Status: s.status, PrivateNet: []schema.ServerPrivateNet{},
		RescueEnabled:  s.rescue,
		Protection:     schema.ServerProtection{Delete: s.protected, Rebuild: s.protected},
		PlacementGroup: s.placementGroup, PrimaryDiskSize: s.serverType.spec.disk, IncludedTraffic: includedTraffic,
	}
	out.PublicNet.Firewalls = orEmpty(s.firewalls)
	high, low := byte(s.ID>>8&0xff), byte(s.ID&0xff)
	for _, ip := range s.publicAddresses() {
		if ip.spec.IPv6 {
			out.PublicNet.IPv6 = &schema.ServerPublicNetIPv6{ID: ip.ID, IP: ip.address}
		} else {
			out.PublicNet.IPv4 = &schema.ServerPublicNetIPv4{ID: ip.ID, IP: ip.address}
		}
	}
	for _, a := range s.attachments {
		if a.done || !c.opts.Quirks.LatePrivateNet {
			out.PrivateNet = append(out.PrivateNet, schema.ServerPrivateNet{
				Network: a.network.ID, IP: a.ip.String(), AliasIPs: []string{}, MACAddress: fmt.Sprintf("86:00:00:00:%02x:%02x", high, low),
			})
		}
	}
	if t := s.serverType; c.opts.OnlyTypes != nil {
		size := fmt.Appendf(nil, `{"name":%q,"cores":%d,"memory":%d}`, t.Name, t.spec.cores, t.spec.memory)
		return object(encode(out)).with("server_type", size).with("location", fmt.Appendf(nil, `{"name":%q}`, s.location.Name)).
			with("image", fmt.Appendf(nil, `{"id":%d}`, s.image.ID))
	}
	o := slices.Grow(object(encode(out)), len(s.serverType.render())+len(s.location.json)+len(s.image.render())+64)
	return o.with("server_type", s.serverType.render()).with("location", s.location.json).with("image", s.image.render())
}
