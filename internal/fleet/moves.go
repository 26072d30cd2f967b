package fleet

import (
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
)

// mayMove reports whether the server may change its group now, which it must not while
// the autoscaler may be deleting its Node. If it may not, the Node is held for this loop,
// so that no deletion begins before the caller asks again in the next one.
func (f *Fleet) mayMove(s *Server, now time.Time) bool {
	node, _ := f.nodes.Watched(s.ID)
	may := s.Phase() == server.Deleting || s.drain.RuledOut(node, f.nodes.CurrentAt(), now)
	if !may {
		f.awaitingMove.put(s, true)
	}
	return may
}

// move gives the server a new standing if it may change its group, and reports whether it did.
func (f *Fleet) move(s *Server, standing standing, now time.Time) bool {
	may := f.mayMove(s, now)
	if may {
		f.stand(s, standing)
	}
	return may
}

// mayMoveAll asks for every server of the group, so that all are held at once.
func (f *Fleet) mayMoveAll(g *Group, now time.Time) bool {
	all := true
	for _, s := range g.servers() {
		all = f.mayMove(s, now) && all
	}
	return all
}

// removable reports whether the answers of this loop let the autoscaler begin to delete the server's Node.
func (v *View) removable(s *Server) bool {
	return !v.holds(s) && (!s.group.keepsPaid || v.unready(s))
}
