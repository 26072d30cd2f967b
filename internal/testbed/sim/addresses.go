package sim

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

// firstCreatedIP keeps the ids of the servers' own addresses apart from all others.
const firstCreatedIP = 100_000_000

// PrimaryIP describes an address that the user owns.
type PrimaryIP struct {
	// Location is fsn1 by default.
	Location         string
	Labels           map[string]string
	IPv6, AutoDelete bool
}

type primaryIP struct {
	resource
	spec     PrimaryIP
	address  string
	assignee *server
}

// AddPrimaryIP adds a free address and returns its id.
func (c *Cloud) AddPrimaryIP(spec PrimaryIP) int64 {
	defer c.enter().Unlock()
	spec.Location = cmp.Or(spec.Location, "fsn1")
	ip := &primaryIP{resource: c.newResource(0, "", spec.Labels), spec: spec}
	ip.Name = fmt.Sprint("address-", ip.ID)
	ip.address = fmt.Sprintf("198.19.%d.%d", ip.ID>>8&0xff, ip.ID&0xff)
	if spec.IPv6 {
		ip.address = fmt.Sprintf("2001:db8:ffff:%x::/64", ip.ID&0xffff)
	}
	c.resources.primaryIPs = append(c.resources.primaryIPs, ip)
	return ip.ID
}

// resolveAddress gives the server the address with that id, unless that is 0.
func (c *Cloud) resolveAddress(s *server, id int64, ipv6 bool) *Refusal {
	if id == 0 {
		return nil
	}
	ip, ok := byID(c.resources.primaryIPs, id)
	switch {
	case !ok:
		return refuse(http.StatusNotFound, "primary_ip_not_found", "primary IP not found")
	case ip.spec.IPv6 != ipv6:
		return refuse(http.StatusPreconditionFailed, "primary_ip_version_mismatch", "primary IP has the wrong version")
	case ip.spec.Location != s.location.Name:
		return unprocessable("primary_ip_location_mismatch", "primary IP is in another location")
	case ip.assignee != nil:
		return unprocessable("primary_ip_assigned", "primary IP is already assigned")
	}
	s.addresses = append(s.addresses, ip)
	return nil
}

// detachAddresses is the end of a delete.
func (c *Cloud) detachAddresses(s *server) {
	for _, ip := range s.addresses {
		if ip.assignee = nil; ip.spec.AutoDelete {
			removeID(&c.resources.primaryIPs, ip.ID)
		}
	}
	for _, ip := range filter(c.resources.createdIPs, func(ip *primaryIP) bool { return ip.assignee == s }) {
		ip.assignee = nil
		if !c.opts.Deviations.KeepsAddresses {
			removeID(&c.resources.createdIPs, ip.ID)
		}
	}
}

// publicAddresses returns the user's addresses on a server, and one of the server's own for each
// other version that is on. Those come from the ranges set aside for benchmarks and documentation.
func (s *server) publicAddresses() []*primaryIP {
	addresses := slices.Clone(s.addresses)
	add := func(id int64, ipv6 bool, address string) {
		if !slices.ContainsFunc(s.addresses, func(ip *primaryIP) bool { return ip.spec.IPv6 == ipv6 }) {
			addresses = append(addresses, &primaryIP{
				resource: resource{ID: id, Name: address, Labels: map[string]string{}, Created: s.Created},
				spec:     PrimaryIP{Location: s.location.Name, IPv6: ipv6, AutoDelete: true},
				address:  address, assignee: s,
			})
		}
	}
	if s.ipv4 {
		add(firstCreatedIP+2*s.ID, false, fmt.Sprintf("198.18.%d.%d", s.ID>>8&0xff, s.ID&0xff))
	}
	if s.ipv6 {
		add(firstCreatedIP+2*s.ID+1, true, fmt.Sprintf("2001:db8:%04x::/64", s.ID&0xffff))
	}
	return addresses
}

// createAddresses adds a new server's own addresses to the project.
func (c *Cloud) createAddresses(s *server) {
	c.resources.createdIPs = append(c.resources.createdIPs, s.publicAddresses()[len(s.addresses):]...)
}

func renderPrimaryIP(ip *primaryIP) []byte {
	out := struct {
		*resource
		Type         hcloud.PrimaryIPType       `json:"type"`
		IP           string                     `json:"ip"`
		AssigneeID   *int64                     `json:"assignee_id"`
		AssigneeType string                     `json:"assignee_type"`
		AutoDelete   bool                       `json:"auto_delete"`
		Blocked      bool                       `json:"blocked"`
		DNSPtr       [0]string                  `json:"dns_ptr"`
		Protection   schema.PrimaryIPProtection `json:"protection"`
	}{resource: &ip.resource, Type: hcloud.PrimaryIPTypeIPv4, IP: ip.address, AssigneeType: "unassigned", AutoDelete: ip.spec.AutoDelete}
	if ip.spec.IPv6 {
		out.Type = hcloud.PrimaryIPTypeIPv6
	}
	if ip.assignee != nil {
		out.AssigneeID, out.AssigneeType = &ip.assignee.ID, "server"
	}
	site, _ := byRef(locations, ip.spec.Location)
	return object(encode(out)).with("location", site.json)
}

func (c *Cloud) listPrimaryIPs(req *call) reply {
	return list(req, "primary_ips", slices.Concat(c.resources.primaryIPs, c.resources.createdIPs), renderPrimaryIP)
}

func (c *Cloud) deletePrimaryIP(req *call) reply {
	ip, ok := byID(slices.Concat(c.resources.primaryIPs, c.resources.createdIPs), req.ID)
	switch {
	case !ok:
		return notFound("primary IP").reply()
	case ip.assignee != nil:
		return unprocessable("primary_ip_assigned", "primary IP is still assigned").reply()
	}
	removeID(&c.resources.primaryIPs, ip.ID)
	removeID(&c.resources.createdIPs, ip.ID)
	return reply{status: http.StatusNoContent}
}
