package fleet

import (
	"slices"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/backoff"
)

// dropBlockedOrders stops batches for good, even if what stopped them passes soon.
func (f *Fleet) dropBlockedOrders(now time.Time) {
	for _, s := range f.queued() {
		if failure, blocked := s.pool.Obstacle(&s.Server.Server, now); blocked {
			f.dropOrder(s, failure, false, now)
		}
	}
}

// MaySend reports whether the server's create may be sent, or sent again.
func (v *View) MaySend(s *Server, now time.Time) bool {
	_, blocked := s.pool.Obstacle(&s.Server.Server, now)
	return s.Phase().Ordering() && v.caller.Calling(now) && !blocked
}

// CreateSending is MaySend at the last moment, after which the order cannot be recalled.
func (f *Fleet) CreateSending(s *Server, now time.Time) bool {
	allowed := f.MaySend(s, now)
	if allowed {
		f.apply(s, server.CreateSending, now)
	}
	return allowed
}

// CreateDelayed records why an order has to wait.
func (f *Fleet) CreateDelayed(s *Server, why string) {
	if s.Problem == "" {
		f.notify(notice.CreateDelayed, s, why)
	}
	s.Problem = why
}

// CreateStopped ends an order that was not allowed to be sent. With unknown, an
// earlier attempt may have made a server.
func (f *Fleet) CreateStopped(s *Server, unknown bool, now time.Time) {
	if failure, blocked := s.pool.Obstacle(&s.Server.Server, now); blocked && s.Phase().Ordering() {
		f.dropOrder(s, failure, unknown, now)
	} else {
		f.endOrder(s, unknown, now)
	}
}

// CreateFailed ends an order that Hetzner has refused.
func (f *Fleet) CreateFailed(s *Server, failure backoff.Failure, unknown bool, now time.Time) {
	switch {
	case !s.Phase().Ordering():
		f.endOrder(s, unknown, now)
	case s.order.refusal == failure.Reason: // Creates that were under way together get the same answer.
		f.dropOrder(s, failure, unknown, now)
	default:
		s.order.refusal = failure.Reason
		f.backOff(notice.CreateRefused, s, failure, now)
		g := s.group
		f.endOrder(s, unknown, now)
		f.report(s, g, failure, now)
		f.dropBlockedOrders(now)
	}
}

// dropOrder ends an order for a cause that has been told already.
func (f *Fleet) dropOrder(s *Server, failure backoff.Failure, unknown bool, now time.Time) {
	f.emit(Notice{Topic: notice.OrderDropped, Pool: s.Pool, Server: s.Name, Reason: failure.Reason})
	g := s.group
	f.endOrder(s, unknown, now)
	if s.order.awaited {
		s.order.outcome.Unsent = append(s.order.outcome.Unsent, failure.Message)
	} else {
		f.report(s, g, failure, now)
	}
}

// endOrder keeps a server that may exist counted against the pool's maximum.
func (f *Fleet) endOrder(s *Server, unknown bool, now time.Time) {
	if unknown {
		f.apply(s, server.OutcomeUnknown, now)
	} else {
		f.apply(s, server.CreateRefused, now)
	}
}

// Rename orders under a new name, since the old one is somebody else's. It returns nil if it cannot.
func (f *Fleet) Rename(s *Server, now time.Time) *Server {
	order := s.order
	if !s.Phase().Ordering() || len(order.renamed) >= len(order.Servers)+2 {
		return nil
	}
	other := f.queue(order)
	if other != nil {
		order.renamed = append(order.renamed, other)
		f.apply(s, server.CreateRefused, now)
	}
	return other
}

// CreateAccepted gives an order its server, and reports whether to await its launch.
func (f *Fleet) CreateAccepted(s *Server, created model.Server, now time.Time) bool {
	f.clearFailure(s) // We may have given it up, and now it counts as itself.
	f.update(s, created, now)
	s.KnownAt, s.Problem = now, ""
	s.meter.Read(&s.Server, &s.pool.Bill, f.activatedAt, now)
	f.notify(notice.Created, s, s.order.why)
	f.apply(s, server.CreateAccepted, now)
	if s.Phase() != server.Starting {
		return false
	}
	s.Launch = server.Followed
	f.matchNode(s, now)
	return true
}

// CreateRepeated returns an order for the other creates that were sent under the
// server's name. One that Hetzner handles after the server has gone makes a new
// server, so the order takes over its place in the pool until that is ruled out.
func (f *Fleet) CreateRepeated(s *Server, now time.Time) *Server {
	s.repeat = f.ordered(s.order, s.Name)
	s.repeat.Apply(server.CreateSending, false, now)
	s.repeat.Apply(server.OutcomeUnknown, false, now)
	return s.repeat
}

// createOpen reports whether a create may yet be answered with a server of this name.
func (s *Server) createOpen() bool {
	return s.ID == 0 || (s.repeat != nil && s.repeat.Phase() == server.Unconfirmed)
}

// Unattached counts the servers that were ordered before this order and will
// join the network, or its subnet, but are not among its members yet.
func (v *View) Unattached(order *Order, members []int64) (network, subnet int) {
	for _, p := range v.pools {
		for _, s := range p.pending {
			if s.order != nil && s.order != order && !s.OrderedAt.After(order.at) && !slices.Contains(members, s.ID) {
				network++
				if s.order.Pool.Subnet == order.Pool.Subnet {
					subnet++
				}
			}
		}
	}
	return network, subnet
}
