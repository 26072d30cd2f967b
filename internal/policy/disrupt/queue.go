package disrupt

import (
	"cmp"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
)

// Queue holds one pool's commands, and what is known of the nodes that wait for one.
// It stores nothing that a restart could not rebuild from labels and taints.
type Queue struct {
	records map[int64]*record
	// blindAt is the latest time at which an outage could have gone unseen.
	steppedAt, blindAt time.Time
	// pulsedAt is the latest loop in which the kept nodes were held.
	pulsedAt time.Time
	backlog  int
	removals int
	// madeRoom counts the nodes that have been asked to go for a purchase since madeRoomAt.
	madeRoom   int
	madeRoomAt time.Time
	savings    string
	savingsAt  time.Time
	// Note is what the status says of the whole pool, if anything.
	Note string
	// Waiting is nil unless the pool is paused or outside its windows.
	Waiting *status.Disruption
	windows windows
}

// record is what the queue knows of one node.
type record struct {
	command *Command
	inspection
	outage outage
	// failed is a failure that is not yet stored on the server.
	failed       model.FailedDrains
	relabelledAt time.Time

	// refusedUntil is keyed as for Node.refused, and keepUntil is its latest time.
	refusedUntil map[int64]time.Time
	keepUntil    time.Time
	// requestedAt is when an urgent proposal for the node was first seen.
	requestedAt time.Time

	// fullAt is the latest time at which a former successor was not known to fit a cheaper type.
	fullAt time.Time

	toldPaidUntil time.Time
	keptLastLoop  bool

	// These hold for one loop.
	note        status.Outlook
	held, inUse bool
}

// step is the work of one loop.
type step struct {
	*Pool
	queue         *Queue
	now           time.Time
	sinceLastLoop time.Duration
	// halt and doubt are the results of halted and doubt.
	halt, doubt string
	// pulse is set if the kept nodes are held in this loop.
	pulse bool
	// moves and repairs count the commands that take a turn.
	moves, repairs int
	// bought is set once this loop has begun a purchase, which the limits do not show yet.
	bought  bool
	actions []Action
}

// Step moves the pool's commands on and begins new ones. It is called at the start of each of the autoscaler's loops.
func (q *Queue) Step(p *Pool, now time.Time) []Action {
	s := &step{Pool: p, queue: q, now: now, sinceLastLoop: now.Sub(q.steppedAt), halt: p.halted(), doubt: doubt(p.Project, now)}
	p.timers, p.backlog = p.Timers(), q.backlog
	p.window = q.windows.at(p.Spec.Disruption.Windows, now)
	s.pulse = now.Sub(q.pulsedAt) >= p.timers.UnneededTime/3-p.Project.Flags.ScanInterval/2
	if s.pulse {
		q.pulsedAt = now
	}
	for _, r := range q.records {
		r.keptLastLoop = r.note.Kept
		r.note, r.held, r.inUse = status.Outlook{}, false, false
	}

	for i := range p.Nodes {
		n := &p.Nodes[i]
		n.record = q.records[n.ID]
		if n.works() && n.Load.Daemons != (model.Size{}) {
			p.Daemons = n.Load.Daemons
		}
		s.watchPeaks(n)
	}

	s.watchOutages()
	s.countSurplus()
	s.advanceCommands()
	s.beginCommands()
	s.updateLabels()
	q.Waiting = s.waiting()

	q.removals = 0
	for id, r := range q.records {
		if !r.inUse && !now.Before(r.keepUntil) {
			delete(q.records, id)
		} else if r.command.shrinksPool() {
			q.removals++
		}
	}
	q.Note = cmp.Or(s.growthNote(), s.savingsNote())
	if s.halt == "" && s.doubt != "" && len(p.Nodes) > 0 {
		q.Note = "no node is replaced or kept for its paid hour until there is " + s.doubt
	}
	return s.actions
}

func (s *step) countSurplus() {
	s.surplus = -s.Servers.Shortfall()
	for i := range s.Nodes {
		n := &s.Nodes[i]
		if n.Phase().InTarget() && n.Visibility == server.Announced && (n.drainedByAutoscaler() || s.queue.commandOf(n.ID).shrinksPool()) {
			s.countAsLeaving(n)
		}
	}
}

func (s *step) recordOf(n *Node) *record {
	r := s.queue.records[n.ID]
	if r == nil {
		r = &record{}
		if s.queue.records == nil {
			s.queue.records = map[int64]*record{}
		}
		s.queue.records[n.ID] = r
	}
	n.record, r.inUse = r, true
	return r
}

// count gives a command its turn. The second node of a merge shares that of the first.
func (s *step) count(c *Command) {
	if c.Kind == Repair {
		s.repairs++
	} else if c.buys && c.leader == 0 {
		s.moves++
	}
}

func (s *step) do(action Action) { s.actions = append(s.actions, action) }

func (s *step) tell(topic notice.Topic, n *Node, detail string) {
	s.do(Tell{Topic: topic, Pool: n.Pool, Server: n.Name, Node: n.Kube.Name, Detail: detail})
}

func (q *Queue) commandOf(id int64) *Command {
	if r := q.records[id]; r != nil {
		return r.command
	}
	return nil
}

// Forget drops all commands, since another replica may have moved them on. The next Step rebuilds them.
func (q *Queue) Forget() {
	for _, r := range q.records {
		r.command = nil
	}
}

// Holds reports whether the autoscaler must not remove the server's Node in this loop.
func (q *Queue) Holds(id int64) bool { return q.records[id] != nil && q.records[id].held }

// Removals counts the nodes that are about to leave the pool's size without a successor.
func (q *Queue) Removals() int { return q.removals }

// Outlook returns what the status says of a server.
func (q *Queue) Outlook(id int64) status.Outlook {
	if r := q.records[id]; r != nil {
		return r.note
	}
	return status.Outlook{}
}
