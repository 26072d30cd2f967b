package fleet

import (
	"cmp"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/deletion"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/disrupt"
)

// Effect is something that the fleet wants done.
type Effect interface{ effect() }

// Provision buys the servers of an order.
type Provision struct{ Order *Order }

// Resume finds out how a launch that we did not see has gone, and finishes it.
type Resume struct {
	Server *Server
	Listed model.Server
	Config *model.Config
	Pool   model.Pool
}

// StopLaunch ends the wait for a server's actions.
type StopLaunch struct{ Server *Server }

// Delete works at deleting a server until NextDeleteStep says that it is over.
type Delete struct{ Server *Server }

// Disrupt is an action of a pool's queue that takes requests.
type Disrupt struct{ Action disrupt.Action }

// Notice is news for the log, the metrics and Kubernetes' Events.
type Notice notice.Notice

// Run has a periodic job run no later than After from now.
type Run struct {
	Job   Job
	After time.Duration
}

// Job is periodic work.
type Job uint8

// The jobs. All but ReloadConfig rest on a standby.
const (
	ListServers Job = iota
	ReadCatalog
	ReadCluster
	Tick
	ConfirmServers
	TidyGroups
	ExplainToPods
	ReloadConfig
)

func (Provision) effect()  {}
func (Resume) effect()     {}
func (StopLaunch) effect() {}
func (Delete) effect()     {}
func (Disrupt) effect()    {}
func (Notice) effect()     {}
func (Run) effect()        {}

// TakeEffects returns what has to be done since the last call.
func (f *Fleet) TakeEffects() []Effect {
	effects := f.effects
	f.effects = nil
	return effects
}

func (f *Fleet) emit(e Effect) { f.effects = append(f.effects, e) }

func (f *Fleet) notify(topic notice.Topic, s *Server, detail string) {
	f.emit(Notice(s.pool.About(topic, &s.Server, detail)))
}

func (f *Fleet) tell(news []notice.Notice) {
	for _, n := range news {
		f.emit(Notice(n))
	}
}

// tellOfRemoval reports a server that has gone. Its effort is nil if we did not delete it.
func (f *Fleet) tellOfRemoval(s *Server, effort *deletion.Effort, now time.Time) {
	effort = cmp.Or(effort, deletion.Begin(server.Vanished, now))
	news := s.pool.About(notice.Deleted, &s.Server, effort.Because)
	news.Removal, news.Lifetime = effort.Removal, s.Age(now)
	f.emit(Notice(news))
}
