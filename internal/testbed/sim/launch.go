package sim

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

// When things happen, in fifteenths of the boot time: seconds at the default.
// The three steps of a launch by hand (create, attach, power on) add up to it too.
const (
	createEnds   = 4
	firewallEnds = 7
	attachEnds   = 8
	extraEnds    = 9
	startBegins  = 10
	startEnds    = 15

	attachTakes   = 4
	powerOnTakes  = 7
	snapshotTakes = 60
)

var (
	errCanceled    = &Refusal{Code: "canceled", Message: "Action has been canceled"}
	errNoInterface = &Refusal{Code: "action_failed", Message: "server has no network interface"}
)

func (s *server) ticks(n int) time.Duration { return s.fate.BootTime * time.Duration(n) / startEnds }

// launch begins every action of a create.
func (c *Cloud) launch(s *server, attaches []plannedAttach, start bool) {
	c.step(c.begin(s, CommandCreate), createEnds, nil, func(ok bool) {
		s.status = hcloud.ServerStatusOff
		if ok {
			return
		}
		c.cancelActions(s)
		if c.opts.Quirks.FailedCreateVanishes {
			c.remove(s, ByHetzner)
		}
	})
	for _, plan := range attaches {
		c.attach(s, plan, attachEnds)
	}
	for i := range s.firewalls {
		c.step(c.begin(s, CommandFirewall), firewallEnds, nil, func(ok bool) {
			if ok {
				s.firewalls[i].Status = string(hcloud.FirewallStatusApplied)
			}
		})
	}
	if s.fate.Extra != "" {
		c.step(c.begin(s, s.fate.Extra), extraEnds, nil, func(bool) {})
	}
	if !start {
		return
	}
	before := s.actions[:1]
	if c.opts.Quirks.StartWaitsForAll {
		before = s.actions
	}
	a := c.begin(s, CommandStart)
	if s.fate.Hang == "" {
		a.due = c.now.Add(s.fate.BootTime)
	}
	c.after(s.ticks(startBegins), func() {
		switch {
		case !a.running() || slices.ContainsFunc(before, (*action).running):
		case slices.ContainsFunc(before, func(b *action) bool { return b.failure != nil }):
			c.end(a, errCanceled)
		default:
			c.start(a, startEnds-startBegins)
		}
	})
}

// step ends an action after some ticks as the server's fate has it, or else
// with failure, and then calls done. Nothing ends behind a create that hangs.
func (c *Cloud) step(a *action, ticks int, failure *Refusal, done func(ok bool)) {
	s := a.server
	if s.fate.Hang == a.command || s.fate.Hang == CommandCreate {
		s.stuck = true
		return
	}
	if a.command == s.fate.Fail {
		failure = &Refusal{Code: cmp.Or(s.fate.FailCode, "action_failed"), Message: "Action failed"}
		if s.fate.FailOnce {
			s.fate.Fail = ""
		}
	}
	if a.command == s.noStockAt {
		failure = OutOfStock
	}
	a.due = c.now.Add(s.ticks(ticks))
	c.after(s.ticks(ticks), func() {
		if a.running() {
			c.end(a, failure)
			s.failed = s.failed || failure != nil
			done(failure == nil)
		}
	})
}

func (c *Cloud) attach(s *server, plan plannedAttach, ticks int) *action {
	a := c.begin(s, CommandAttach)
	a.network = plan.network.ID
	if plan.full == nil {
		s.attachments = append(s.attachments, &plan.attachment)
		plan.network.members[plan.ip] = s.ID
	}
	c.step(a, ticks, plan.full, func(ok bool) {
		if plan.done = ok; !ok {
			s.detach(plan.network.ID)
		}
	})
	return a
}

func (s *server) attachedTo(network int64) int {
	return slices.IndexFunc(s.attachments, func(a *attachment) bool { return a.network.ID == network })
}

func (s *server) detach(network int64) {
	if i := s.attachedTo(network); i >= 0 {
		delete(s.attachments[i].network.members, s.attachments[i].ip)
		s.attachments = slices.Delete(s.attachments, i, i+1)
	}
}

func (c *Cloud) start(a *action, ticks int) {
	s := a.server
	var failure *Refusal
	if s.primaryIPs() == 0 && len(s.attachments) == 0 {
		failure = errNoInterface
	}
	if s.status == hcloud.ServerStatusOff {
		s.status = hcloud.ServerStatusStarting
	}
	c.step(a, ticks, failure, func(ok bool) {
		switch {
		case s.status == hcloud.ServerStatusRunning:
		case ok:
			s.status, s.runningSince = hcloud.ServerStatusRunning, c.now
		default:
			s.status = hcloud.ServerStatusOff
		}
	})
}

// cancelActions fails all that still runs. The launch can then no longer succeed.
func (c *Cloud) cancelActions(s *server) {
	for _, a := range s.actions {
		if a.running() {
			c.end(a, errCanceled)
			s.detach(a.network)
			s.failed, s.stuck = true, false
			if s.status != hcloud.ServerStatusRunning {
				s.status = hcloud.ServerStatusOff
			}
		}
	}
}

// target finds the server that a write is aimed at.
func (c *Cloud) target(req *call) (*server, *Refusal) {
	switch s := c.fleet.living(req.ID); {
	case s == nil:
		return nil, notFound("server")
	case c.opts.Quirks.Locks && s.busy():
		return nil, Locked
	default:
		return s, nil
	}
}

// queued is how many ticks a new action waits for the create.
func (c *Cloud) queued(s *server) int {
	if s.status == hcloud.ServerStatusInitializing {
		return createEnds
	}
	return 0
}

func (c *Cloud) powerOn(req *call) reply {
	s, refusal := c.target(req)
	if refusal != nil {
		return refusal.reply()
	}
	if s.noStockAt == CommandStart {
		s.failed = true
		return OutOfStock.reply()
	}
	a := c.begin(s, CommandStart)
	c.start(a, c.queued(s)+powerOnTakes)
	return c.actionReply(a, http.StatusCreated)
}

func (c *Cloud) attachToNetwork(req *call) reply {
	body, malformed := decodeBody[schema.ServerActionAttachToNetworkRequest](req)
	s, refusal := c.target(req)
	switch {
	case malformed != nil || refusal != nil:
		return cmp.Or(malformed, refusal).reply()
	case s.attachedTo(body.Network) >= 0:
		return unprocessable("server_already_attached", "server is already attached to this network").reply()
	case len(s.attachments) >= networksPerServer:
		return errTooManyNetworks.reply()
	case body.IP != nil || len(body.AliasIPs) > 0:
		return unprocessable("ip_not_available", "the simulator assigns every address itself").reply()
	}
	plan, refusal := c.planAttach(s, body.Network, *cmp.Or(body.IPRange, new("")))
	if refusal != nil {
		s.failed = s.failed || s.runningSince.IsZero()
		return refusal.reply()
	}
	return c.actionReply(c.attach(s, plan, c.queued(s)+attachTakes), http.StatusCreated)
}
