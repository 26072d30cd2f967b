package sim

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

// Command is what an action does.
type Command string

// The commands. A power-on is a CommandStart too.
const (
	CommandCreate   Command = "create_server"
	CommandStart    Command = "start_server"
	CommandAttach   Command = "attach_to_network"
	CommandFirewall Command = "apply_firewall"
	CommandStop     Command = "stop_server"
	CommandRescue   Command = "enable_rescue"
	CommandReset    Command = "reset_server"
	CommandSnapshot Command = "create_image"
	CommandDelete   Command = "delete_server"
)

const (
	// Real action ids have 15 digits.
	firstActionID = 600_000_000_000_000
	idsPerPoll    = 25
)

type action struct {
	id                int64
	command           Command
	server            *server
	network           int64
	status            hcloud.ActionStatus
	started, finished time.Time
	// due is when the action is going to end, and zero for one that hangs.
	due     time.Time
	failure *Refusal
}

// actionLog holds every action at the index that its id gives.
type actionLog []*action

func (c *Cloud) begin(s *server, command Command) *action {
	a := &action{
		id: firstActionID + int64(len(c.actions)), command: command, server: s,
		status: hcloud.ActionStatusRunning, started: c.now,
	}
	c.actions, s.actions = append(c.actions, a), append(s.actions, a)
	return a
}

func (a *action) running() bool { return a.status == hcloud.ActionStatusRunning }

// end ends an action, with success if failure is nil.
func (c *Cloud) end(a *action, failure *Refusal) {
	a.status, a.finished, a.failure = hcloud.ActionStatusSuccess, c.now, failure
	if failure != nil {
		a.status = hcloud.ActionStatusError
	}
}

func (c *Cloud) readable(a *action) bool {
	ttl := c.opts.Quirks.HistoryTTL
	return ttl == 0 || a.running() || c.now.Sub(a.finished) < ttl
}

func (c *Cloud) action(id int64) *action {
	if i := id - firstActionID; i >= 0 && i < int64(len(c.actions)) && c.readable(c.actions[i]) {
		return c.actions[i]
	}
	return nil
}

func (c *Cloud) renderAction(a *action) []byte {
	out := schema.Action{
		ID: a.id, Command: string(a.command), Status: string(a.status), Started: stamp(a.started),
		Resources: []schema.ActionResourceReference{{ID: a.server.ID, Type: "server"}},
	}
	if a.network != 0 {
		out.Resources = append(out.Resources, schema.ActionResourceReference{ID: a.network, Type: "network"})
	}
	if !a.running() {
		out.Progress, out.Finished = 100, new(stamp(a.finished))
	} else if a.due.After(a.started) && !c.opts.Quirks.NoProgress {
		out.Progress = min(99, int(100*c.now.Sub(a.started)/a.due.Sub(a.started)))
	}
	if a.failure != nil {
		out.Error = &schema.ActionError{Code: a.failure.Code, Message: a.failure.Message}
	}
	return encode(out)
}

func (c *Cloud) renderActions(actions []*action) []byte { return encodeAll(actions, c.renderAction) }

func (c *Cloud) actionReply(a *action, status int) reply {
	return object(nil).with("action", c.renderAction(a)).reply(status)
}

var actionOrders = map[string]func(a, b *action) int{
	"id":       func(a, b *action) int { return cmp.Compare(a.id, b.id) },
	"command":  func(a, b *action) int { return cmp.Compare(a.command, b.command) },
	"status":   func(a, b *action) int { return cmp.Compare(a.status, b.status) },
	"started":  func(a, b *action) int { return stamp(a.started).Compare(stamp(b.started)) },
	"finished": func(a, b *action) int { return stamp(a.finished).Compare(stamp(b.finished)) },
}

// pollActions silently ignores unknown ids, and all after the 25th.
func (c *Cloud) pollActions(req *call) reply {
	ids := req.query["id"]
	if len(ids) == 0 {
		return errRemoved.reply()
	}
	var found []*action
	for _, text := range ids[:min(len(ids), idsPerPoll)] {
		id, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return invalidField("id", "must be a number").reply()
		}
		if a := c.action(id); a != nil && !slices.Contains(found, a) {
			found = append(found, a)
		}
	}
	if refusal := sortBy(req.query, found, actionOrders); refusal != nil {
		return refusal.reply()
	}
	return one("actions", c.renderActions(omit(c, req, found)))
}

func (c *Cloud) getAction(req *call) reply {
	if a := c.action(req.ID); a != nil {
		return c.actionReply(a, http.StatusOK)
	}
	return refuse(http.StatusNotFound, "", "404 page not found").reply()
}

// serverHistory lacks attaches, which Hetzner files under the network. A server that is gone has none.
func (c *Cloud) serverHistory(req *call) reply {
	actions := c.actions
	if req.Route == ServerHistory {
		actions = nil
		if s := c.fleet.living(req.ID); s != nil {
			actions = s.actions
		}
	}
	return c.history(req, actions, func(a *action) bool { return a.network == 0 })
}

func (c *Cloud) networkHistory(req *call) reply {
	return c.history(req, c.actions, func(a *action) bool {
		return a.network != 0 && (req.Route == AllNetworksHistory || a.network == req.ID)
	})
}

func (c *Cloud) history(req *call, actions []*action, keep func(*action) bool) reply {
	byID := req.query.Has("id")
	actions = filter(actions, func(a *action) bool {
		return keep(a) && c.readable(a) && allows(req.query, "status", string(a.status)) &&
			(!byID || allows(req.query, "id", strconv.FormatInt(a.id, 10)))
	})
	if refusal := sortBy(req.query, actions, actionOrders); refusal != nil {
		return refusal.reply()
	}
	return paginate(req, "actions", actions, func(page []*action) []byte { return c.renderActions(omit(c, req, page)) })
}
