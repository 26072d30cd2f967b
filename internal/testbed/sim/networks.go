package sim

import (
	"cmp"
	"fmt"
	"maps"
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
}

type network struct {
	resource
	ipRange netip.Prefix
	subnets []netip.Prefix
	zone    string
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
	ipRange, err := netip.ParsePrefix(cmp.Or(spec.IPRange, "10.0.0.0/16"))
	if err != nil {
		return 0, fmt.Errorf("network %q: %w", spec.Name, err)
	}
	if len(spec.Subnets) > maxSubnets {
		return 0, fmt.Errorf("network %q: more than %d subnets", spec.Name, maxSubnets)
	}
	n := &network{ipRange: ipRange.Masked(), zone: cmp.Or(spec.Zone, "eu-central"), members: map[netip.Addr]int64{}}
	for _, text := range spec.Subnets {
		subnet, err := netip.ParsePrefix(text)
		if err != nil || subnet.Bits() < ipRange.Bits() || !ipRange.Overlaps(subnet) || slices.ContainsFunc(n.subnets, subnet.Overlaps) {
			return 0, fmt.Errorf("network %q: %q is not a free part of %s", spec.Name, text, ipRange)
		}
		n.subnets = append(n.subnets, subnet.Masked())
	}
	if n.subnets == nil {
		n.subnets = []netip.Prefix{n.ipRange}
	}
	defer c.enter().Unlock()
	n.resource = c.newResource(spec.ID, spec.Name, nil)
	c.resources.networks = append(c.resources.networks, n)
	return n.ID, nil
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
	return encode(out)
}

func (c *Cloud) listNetworks(req *call) reply {
	return list(req, "networks", c.resources.networks, (*network).render)
}

func (c *Cloud) getNetwork(req *call) reply {
	return get(req, "network", c.resources.networks, (*network).render)
}
