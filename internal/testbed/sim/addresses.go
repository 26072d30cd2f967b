package sim

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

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
	assignee *server
}

// AddPrimaryIP adds a free address and returns its id.
func (c *Cloud) AddPrimaryIP(spec PrimaryIP) int64 {
	defer c.enter().Unlock()
	spec.Location = cmp.Or(spec.Location, "fsn1")
	ip := &primaryIP{resource: c.newResource(0, "", spec.Labels), spec: spec}
	ip.Name = fmt.Sprint("address-", ip.ID)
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
}

func (ip *primaryIP) address() string {
	if ip.spec.IPv6 {
		return fmt.Sprintf("2001:db8:ffff:%x::/64", ip.ID&0xffff)
	}
	return fmt.Sprintf("198.19.%d.%d", ip.ID>>8&0xff, ip.ID&0xff)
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
	}{resource: &ip.resource, Type: hcloud.PrimaryIPTypeIPv4, IP: ip.address(), AssigneeType: "unassigned", AutoDelete: ip.spec.AutoDelete}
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
	return list(req, "primary_ips", c.resources.primaryIPs, renderPrimaryIP)
}
