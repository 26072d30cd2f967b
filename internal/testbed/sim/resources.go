package sim

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

// resources are the things that a create refers to.
type resources struct {
	images          []*image
	networks        []*network
	firewalls       []*resource
	sshKeys         []*resource
	placementGroups []*placementGroup
	primaryIPs      []*primaryIP
	// createdIPs holds the addresses that came with a server.
	createdIPs []*primaryIP
}

func (c *Cloud) newResource(id int64, name string, labels map[string]string) resource {
	if id == 0 {
		id = c.nextID()
	}
	r := resource{ID: id, Name: name, Labels: map[string]string{}, Created: stamp(c.now)}
	maps.Copy(r.Labels, labels)
	return r
}

// AddFirewall adds a firewall without rules and returns its id.
func (c *Cloud) AddFirewall(name string) int64 {
	return c.addNamed(&c.resources.firewalls, name)
}

// AddSSHKey adds a key and returns its id.
func (c *Cloud) AddSSHKey(name string) int64 {
	return c.addNamed(&c.resources.sshKeys, name)
}

func (c *Cloud) addNamed(to *[]*resource, name string) int64 {
	defer c.enter().Unlock()
	r := c.newResource(0, name, nil)
	*to = append(*to, &r)
	return r.ID
}

// RemoveResource deletes the image, network, firewall, key, address or placement group
// with this id. Servers that use it keep it.
func (c *Cloud) RemoveResource(id int64) {
	defer c.enter().Unlock()
	r := &c.resources
	removeID(&r.images, id)
	removeID(&r.networks, id)
	removeID(&r.firewalls, id)
	removeID(&r.sshKeys, id)
	removeID(&r.placementGroups, id)
	removeID(&r.primaryIPs, id)
}

func removeID[T listable](items *[]T, id int64) {
	*items = slices.DeleteFunc(*items, func(item T) bool { return item.base().ID == id })
}

func (c *Cloud) renderFirewall(r *resource) []byte {
	out := schema.Firewall{
		ID: r.ID, Name: r.Name, Labels: r.Labels, Created: r.Created,
		Rules: []schema.FirewallRule{}, AppliedTo: []schema.FirewallResource{},
	}
	for _, s := range c.fleet.all {
		if !s.gone && slices.ContainsFunc(s.firewalls, func(f schema.ServerFirewall) bool { return f.ID == r.ID }) {
			out.AppliedTo = append(out.AppliedTo, schema.FirewallResource{Type: "server", Server: &schema.FirewallResourceServer{ID: s.ID}})
		}
	}
	return encode(out)
}

func renderSSHKey(r *resource) []byte {
	return encode(schema.SSHKey{
		ID: r.ID, Name: r.Name, Labels: r.Labels, Created: r.Created,
		Fingerprint: fmt.Sprintf("%032x", r.ID), PublicKey: "ssh-ed25519 simulated",
	})
}

func (c *Cloud) listFirewalls(req *call) reply {
	return list(req, "firewalls", c.resources.firewalls, c.renderFirewall)
}

func (c *Cloud) getFirewall(req *call) reply {
	return get(req, "firewall", c.resources.firewalls, c.renderFirewall)
}

func (c *Cloud) listSSHKeys(req *call) reply {
	return list(req, "ssh_keys", c.resources.sshKeys, renderSSHKey)
}

func (c *Cloud) getSSHKey(req *call) reply {
	return get(req, "ssh_key", c.resources.sshKeys, renderSSHKey)
}
