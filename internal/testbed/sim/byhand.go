package sim

import (
	"cmp"
	"fmt"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

// ServerSpec describes a server that someone else made.
type ServerSpec struct {
	// Name is made from the id if empty.
	Name string
	// ServerType is cx23 by default, and may be one that is no longer sold.
	ServerType string
	// Location is fsn1 by default.
	Location string
	Labels   map[string]string
	// Status is running by default, and stays as it is.
	Status hcloud.ServerStatus
	// Age dates the server back.
	Age time.Duration
	// Network and PlacementGroup are optional ids.
	Network, PlacementGroup int64
	NoPublicNet             bool
}

// AddServer adds a server without actions. It needs no stock or quota, and is listed at once.
func (c *Cloud) AddServer(spec ServerSpec) (Server, error) {
	defer c.enter().Unlock()
	s := &server{
		resource: c.newResource(0, spec.Name, spec.Labels), byHand: true, ipv4: !spec.NoPublicNet, ipv6: !spec.NoPublicNet,
		status: cmp.Or(spec.Status, hcloud.ServerStatusRunning), accepted: c.now.Add(-spec.Age), fate: Fate{BootTime: c.opts.BootTime},
	}
	s.Created = stamp(s.accepted)
	if s.Name == "" {
		s.Name = fmt.Sprintf("server-%d", s.ID)
	}
	if s.status == hcloud.ServerStatusRunning {
		s.runningSince = s.accepted
	}
	if refusal := cmp.Or(c.checkFields(s), c.resolveSpec(s, spec)); refusal != nil {
		return Server{}, fmt.Errorf("add server %q: %s", s.Name, refusal.Message)
	}
	c.admit(s)
	c.fleet.setListed(s, true)
	return s.snapshot(), nil
}

func (c *Cloud) resolveSpec(s *server, spec ServerSpec) (refusal *Refusal) {
	var ok bool
	if s.serverType, ok = byRef(c.catalog.types, cmp.Or(spec.ServerType, "cx23")); !ok {
		return notFound("server type")
	}
	if s.location, ok = byRef(locations, cmp.Or(spec.Location, "fsn1")); !ok {
		return notFound("location")
	}
	if s.image, refusal = c.imageFor(schema.IDOrName{Name: "ubuntu-24.04"}, s.serverType); refusal != nil {
		return refusal
	}
	if spec.Network != 0 {
		plan, refusal := c.planAttach(s, spec.Network, "")
		if refusal = cmp.Or(refusal, plan.full); refusal != nil {
			return refusal
		}
		plan.done = true
		s.attachments = []*attachment{&plan.attachment}
	}
	var extras createRequest
	extras.PlacementGroup = spec.PlacementGroup
	return c.resolveExtras(s, extras)
}

// Delete deletes a server as in the console, protected or not. Like the other
// operations by hand, it reports whether the server was there.
func (c *Cloud) Delete(id int64) bool {
	return c.withServer(id, func(s *server) { c.remove(s, ByHand) })
}

// PowerOff switches a server off at once, and leaves a stop_server in its
// history. Actions that still run are canceled.
func (c *Cloud) PowerOff(id int64) bool {
	return c.withServer(id, func(s *server) {
		c.cancelActions(s)
		c.end(c.begin(s, CommandStop), nil)
		s.status = hcloud.ServerStatusOff
	})
}

// EnableRescue has a server's next boot go into the rescue system, and leaves an enable_rescue in its history.
func (c *Cloud) EnableRescue(id int64) bool {
	return c.withServer(id, func(s *server) {
		c.end(c.begin(s, CommandRescue), nil)
		s.rescue = true
	})
}

// Reset boots a server anew, whether it ran or not. That uses up an enabled rescue,
// so only the history still tells of it.
func (c *Cloud) Reset(id int64) bool {
	return c.withServer(id, func(s *server) {
		c.end(c.begin(s, CommandReset), nil)
		s.status, s.runningSince, s.rescue = hcloud.ServerStatusRunning, c.now, false
	})
}

// SetProtected sets or lifts the protection against deletes.
func (c *Cloud) SetProtected(id int64, protected bool) bool {
	return c.withServer(id, func(s *server) { s.protected = protected })
}

// SetLabels replaces all labels of a server.
func (c *Cloud) SetLabels(id int64, labels map[string]string) bool {
	return c.withServer(id, func(s *server) { c.relabel(s, labels) })
}

// Unstick fails a server's actions that hang, as Hetzner's support would in the end.
func (c *Cloud) Unstick(id int64) bool {
	return c.withServer(id, func(s *server) {
		if s.stuck {
			c.cancelActions(s)
		}
	})
}

func (c *Cloud) withServer(id int64, use func(*server)) bool {
	defer c.enter().Unlock()
	s := c.fleet.living(id)
	if s != nil {
		use(s)
	}
	return s != nil
}
