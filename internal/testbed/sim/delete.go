package sim

import (
	"net/http"
	"time"
)

// deleteTakes is the longest that a delete action is known to take at Hetzner.
const deleteTakes = 16 * time.Second

func (c *Cloud) deleteServer(req *call) reply {
	s, refusal := c.target(req)
	if refusal != nil {
		return refusal.reply()
	}
	if s.protected {
		return refuse(http.StatusLocked, "protected", "server deletion is protected").reply()
	}
	return c.actionReply(c.remove(s, ByAPI), http.StatusOK)
}

// remove takes a server out of the project at once, while its delete action still runs.
func (c *Cloud) remove(s *server, by Actor) *action {
	f := &c.fleet
	fails := by == ByAPI && s.fate.FailedDeletes > 0
	f.deletions = append(f.deletions, Deletion{Time: c.now, By: by, Server: s.snapshot(), Undone: fails})
	c.cancelActions(s)
	s.gone = true
	c.after(c.opts.Quirks.DeletedLinger, func() { f.setListed(s, !s.gone) })

	a := c.begin(s, CommandDelete)
	takes := deleteTakes + c.opts.Deviations.SlowDelete
	if fails {
		s.fate.FailedDeletes--
		c.after(takes, func() {
			c.end(a, &Refusal{Code: "action_failed", Message: "Action failed"})
			s.gone = false
			f.setListed(s, true)
		})
		return a
	}
	var held time.Duration
	if c.opts.Quirks.LateRelease {
		held = takes
	}
	c.after(held, func() { f.release(s) })
	c.after(takes, func() {
		c.end(a, nil)
		c.detachAddresses(s)
	})
	return a
}
