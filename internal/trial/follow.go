package trial

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/catalog"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/launch"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

const (
	// tick is short, so that the Node is cordoned before it is Ready.
	tick = 500 * time.Millisecond
	// The server is read often while it launches. Later a read only shows what others did to it.
	readWhileLaunching, readWhileJoining = 2 * time.Second, 15 * time.Second
	readProgressEvery                    = 30 * time.Second
	// requestTime keeps a request that hangs from holding the next tick up.
	requestTime = 10 * time.Second
	// providerIDGrace is how long a Node that waits for no cloud controller may still be given its provider id.
	providerIDGrace = 30 * time.Second
	// reminder is how often a long wait says that it goes on.
	reminder = time.Minute
)

// step is one thing that happens to a server on its way to being a node.
type step string

const (
	created     step = "created"
	attached    step = "attached"
	started     step = "started"
	registered  step = "registered"
	initialised step = "initialised"
	ready       step = "Ready"
)

// errWrongNode ends the wait for a Node that will never have its server's provider id.
var errWrongNode = errors.New("the Node lacks the server's provider id")

func stepsOf(plan catalog.Plan) []step {
	if plan.Network == nil {
		return []step{created, started, registered, initialised, ready}
	}
	return []step{created, attached, started, registered, initialised, ready}
}

func (t *Trial) awaits(s step) bool { return len(t.ahead) > 0 && t.ahead[0] == s }

// pass reports the next step as taken.
func (t *Trial) pass(format string, args ...any) {
	t.log(string(t.ahead[0]), format, args...)
	t.ahead = t.ahead[1:]
}

// follow returns once the launch has ended well and the Node is Ready. It looks for the Node
// from the start, since that may register while an action of the launch still runs.
func (t *Trial) follow(ctx context.Context, actions []*hcloud.Action, extendWait func()) error {
	job := launch.Job{ServerID: t.server.ID, Flow: t.plan.Flow(), Actions: actions, Timeout: t.Config.CreationTimeout, Network: t.plan.Network, Subnet: t.plan.Subnet}
	verdict := make(chan error, 1)
	go func() {
		_, err := t.launcher.Finish(ctx, job)
		verdict <- err
	}()

	launched, readAt, remindedAt := false, time.Now(), time.Now()
	var registeredAt time.Time
	var toldOfLogs bool
	progress, progressReadAt := 0, time.Now()
	for !launched || len(t.ahead) > 0 {
		if api.Sleep(ctx, tick) != nil {
			return context.Cause(ctx)
		}
		select {
		case err := <-verdict:
			if err != nil {
				return err
			}
			launched = true
		default:
		}
		interval := readWhileJoining
		if slices.Contains(t.ahead, started) {
			interval = readWhileLaunching
		}
		if time.Since(readAt) >= interval {
			if err := t.readServer(ctx); errors.Is(err, launch.ErrGone) {
				return err
			}
			readAt = time.Now()
		}
		if t.Timeout == 0 && !launched && time.Since(progressReadAt) >= readProgressEvery {
			if latest := t.readProgress(ctx); latest > progress {
				progress = latest
				extendWait()
			}
			progressReadAt = time.Now()
		}
		_ = t.readNode(ctx) // The next tick tries again, and a failure that lasts is named at the deadline.
		t.passSteps()

		if t.node != nil && registeredAt.IsZero() {
			registeredAt = time.Now()
		}
		if t.awaits(initialised) && t.neverInitialised(time.Since(registeredAt)) {
			return errWrongNode
		}
		if len(t.ahead) > 0 && time.Since(remindedAt) >= reminder {
			t.log("waiting", "not yet %s%s", t.ahead[0], when(t.hasLogs() && !toldOfLogs, "; for its logs, run: "+t.sshCommand()))
			remindedAt, toldOfLogs = time.Now(), t.hasLogs()
		}
	}
	return nil
}

func (t *Trial) readServer(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	server, err := t.launcher.Get(ctx, t.server.ID)
	if err != nil {
		return err
	} else if server == nil {
		return launch.ErrGone
	}
	t.take(server)
	return nil
}

// readProgress adds up the percentages of the server's actions. It is 0 if they cannot be read.
func (t *Trial) readProgress(ctx context.Context) (sum int) {
	ctx, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	actions, _ := t.client.Server.Action.AllFor(ctx, &hcloud.Server{ID: t.server.ID}, hcloud.ActionListOpts{})
	for _, action := range actions {
		sum += action.Progress
	}
	return sum
}

func (t *Trial) passSteps() {
	if t.awaits(attached) && t.server.PrivateIP.IsValid() {
		t.pass("%s in the network %s", t.server.PrivateIP, t.plan.Network.Name)
	}
	if t.awaits(started) && t.server.Status == model.Running {
		t.pass("at %s", t.address())
	}
	if t.node == nil {
		return
	}
	node := kube.Summarize(t.node)
	if t.awaits(registered) {
		t.pass("Node %s%s", node.Name, when(t.cordoned && !t.cameCordoned, ", cordoned for the trial"))
	}
	if t.awaits(initialised) && node.ProviderID == model.ProviderID(t.server.ID) && !node.Uninitialized() {
		t.pass("provider id %s", node.ProviderID)
	}
	if t.awaits(ready) && node.Readiness == model.Ready && len(startupTaints(t.pool, t.node)) == 0 {
		t.pass("kubelet %s", t.node.Status.NodeInfo.KubeletVersion)
	}
}

// neverInitialised is sure of a wrong provider id at once, since Kubernetes lets nobody change one.
func (t *Trial) neverInitialised(age time.Duration) bool {
	switch node := kube.Summarize(t.node); node.ProviderID {
	case "":
		return !node.Uninitialized() && age > providerIDGrace
	case model.ProviderID(t.server.ID):
		return false
	}
	return true
}

func when(condition bool, words string) string {
	if condition {
		return words
	}
	return ""
}
