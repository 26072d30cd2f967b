package sim

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

const (
	networkSize       = 100
	maxSubnets        = 50
	networksPerServer = 3
)

// Network describes a private network to add.
type Network struct {
	// ID is chosen if zero.
	ID   int64
	Name string
	// IPRange is 10.0.0.0/16 by default.
	IPRange string
	// Subnets is one subnet over the whole range by default.
	Subnets []string
	// Zone is eu-central by default.
	Zone string
	// Routes is the number of routes, each to the pod range of one node.
	Routes int
}

type network struct {
	resource
	ipRange netip.Prefix
	subnets []netip.Prefix
	zone    string
	routes  int
	members map[netip.Addr]int64
}

// attachment is a server's place in a network, held from the request on.
type attachment struct {
	network *network
	ip      netip.Addr
	done    bool
}

// AddNetwork adds a network and returns its id.
func (c *Cloud) AddNetwork(spec Network) (int64, error) {
	defer c.enter().Unlock()
	n, err := c.addNetwork(spec, nil)
	if err != nil {
		return 0, err
	}
	return n.ID, nil
}

func (c *Cloud) addNetwork(spec Network, labels map[string]string) (*network, error) {
	ipRange, err := netip.ParsePrefix(cmp.Or(spec.IPRange, "10.0.0.0/16"))
	if err != nil {
		return nil, fmt.Errorf("network %q: %w", spec.Name, err)
	}
	if len(spec.Subnets) > maxSubnets {
		return nil, fmt.Errorf("network %q: more than %d subnets", spec.Name, maxSubnets)
	}
	n := &network{ipRange: ipRange.Masked(), zone: cmp.Or(spec.Zone, "eu-central"), routes: spec.Routes, members: map[netip.Addr]int64{}}
	for _, text := range spec.Subnets {
		subnet, err := netip.ParsePrefix(text)
		if err != nil || subnet.Bits() < ipRange.Bits() || !ipRange.Overlaps(subnet) || slices.ContainsFunc(n.subnets, subnet.Overlaps) {
			return nil, fmt.Errorf("network %q: %q is not a free part of %s", spec.Name, text, ipRange)
		}
		n.subnets = append(n.subnets, subnet.Masked())
	}
	if n.subnets == nil {
		n.subnets = []netip.Prefix{n.ipRange}
	}
	n.resource = c.newResource(spec.ID, spec.Name, labels)
	c.resources.networks = append(c.resources.networks, n)
	return n, nil
}

func (n *network) gateway() netip.Addr { return n.ipRange.Addr().Next() }

// freeAddress leaves out a subnet's first and last address, and the gateway.
func (n *network) freeAddress(subnet netip.Prefix) (netip.Addr, bool) {
	for ip := subnet.Addr().Next(); subnet.Contains(ip.Next()); ip = ip.Next() {
		if _, taken := n.members[ip]; !taken && ip != n.gateway() {
			return ip, true
		}
	}
	return netip.Addr{}, false
}

// plannedAttach is an attach that was accepted. If full is set, its action will fail with it.
type plannedAttach struct {
	attachment
	full *Refusal
}

// planAttach picks the server's address, from the last subnet unless ipRange names one.
func (c *Cloud) planAttach(s *server, id int64, ipRange string) (plannedAttach, *Refusal) {
	var plan plannedAttach
	if id == 0 {
		return plan, ServerError
	}
	n, ok := byID(c.resources.networks, id)
	if !ok {
		refusal := notFound("network")
		refusal.Message = fmt.Sprintf("unknown network with ID %d", id)
		return plan, refusal
	}
	subnet := n.subnets[len(n.subnets)-1]
	if ipRange != "" {
		if subnet, _ = netip.ParsePrefix(ipRange); !slices.Contains(n.subnets, subnet) {
			return plan, unprocessable("service_error", "subnet not found")
		}
	}
	noAddress := unprocessable("no_subnet_available", "no subnet or IP available")
	if c.opts.Quirks.OldErrors {
		noAddress.Code = "service_error"
	}
	if n.zone != s.location.zone && !c.opts.Quirks.CrossZoneAttach {
		return plan, noAddress
	}
	plan.network = n
	if plan.ip, ok = n.freeAddress(subnet); !ok {
		noAddress.Code = cmp.Or(c.opts.Deviations.FullSubnetCode, noAddress.Code)
		plan.full = noAddress
	} else if len(n.members) >= networkSize {
		plan.full = overLimit("attached resources per network limit reached")
	}
	if c.opts.Quirks.FullNetworkFailsAction {
		return plan, nil
	}
	return plan, plan.full
}

func (n *network) render() []byte {
	out := schema.Network{
		ID: n.ID, Name: n.Name, Created: n.Created, Labels: n.Labels, IPRange: n.ipRange.String(),
		Servers: orEmpty(slices.Sorted(maps.Values(n.members))), Routes: []schema.NetworkRoute{}, LoadBalancers: []int64{},
	}
	for _, subnet := range n.subnets {
		out.Subnets = append(out.Subnets, schema.NetworkSubnet{Type: "cloud", IPRange: subnet.String(), NetworkZone: n.zone, Gateway: n.gateway().String()})
	}
	for i := range n.routes {
		out.Routes = append(out.Routes, schema.NetworkRoute{Destination: fmt.Sprintf("10.42.%d.0/24", i), Gateway: n.gateway().Next().String()})
	}
	return encode(out)
}

func (c *Cloud) listNetworks(req *call) reply {
	return list(req, "networks", c.resources.networks, (*network).render)
}

func (c *Cloud) getNetwork(req *call) reply {
	return get(req, "network", c.resources.networks, (*network).render)
}

func (c *Cloud) createNetwork(req *call) reply {
	body, malformed := decodeBody[schema.NetworkCreateRequest](req)
	labels := *cmp.Or(body.Labels, new(map[string]string))
	if refusal := cmp.Or(malformed, checkLabels(labels)); refusal != nil {
		return refusal.reply()
	}
	if _, taken := byRef(c.resources.networks, body.Name); taken {
		return refuse(http.StatusConflict, "uniqueness_error", "name is already used").reply()
	}
	spec := Network{Name: body.Name, IPRange: body.IPRange}
	for _, subnet := range body.Subnets {
		spec.Subnets = append(spec.Subnets, subnet.IPRange)
		spec.Zone = subnet.NetworkZone
	}
	n, err := c.addNetwork(spec, labels)
	if err != nil {
		return invalidField("ip_range", err.Error()).reply()
	}
	return object(nil).with("network", n.render()).reply(http.StatusCreated)
}

// deleteNetwork refuses a network with members. What Hetzner does is not on record, and this is the harder case.
func (c *Cloud) deleteNetwork(req *call) reply {
	n, ok := byID(c.resources.networks, req.ID)
	switch {
	case !ok:
		return notFound("network").reply()
	case len(n.members) > 0:
		return Conflict.reply()
	}
	removeID(&c.resources.networks, n.ID)
	return reply{status: http.StatusNoContent}
}
