// Package trial boots one server of a pool as the provider would, follows it until it
// is a node, compares that with the pool's template, and deletes the server again.
package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/catalog"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/launch"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

// ErrFailed ends a trial that has already said what went wrong.
var ErrFailed = errors.New("the trial has failed")

// Options says what to try, and where.
type Options struct {
	Config *model.Config
	// Values is nil unless the configuration came from Helm values.
	Values *Values
	Pool   string
	// Offering narrows the pool's offerings down. Either part may be empty.
	Offering model.Offering
	// Timeout runs from the create until the Node is Ready. Zero is the
	// pool's readyTimeout, which begins again whenever the launch makes progress.
	Timeout time.Duration
	// Keep leaves the server, and SSH shows its logs after a failure.
	Keep, SSH bool

	// Transport carries the requests to Hetzner. Nil is the network.
	Transport http.RoundTripper
	Cluster   rest.Interface
	Out       io.Writer
	// simulated is set if neither Hetzner nor the cluster is real.
	simulated bool
}

// Trial is one server, from the choice of its offering to its delete.
type Trial struct {
	Options
	client   *api.Client
	launcher *launch.Launcher

	pool     model.Pool
	identity model.Identity
	offering model.Offering
	plan     catalog.Plan

	order launch.Order
	// unconfirmedAt is when a create was given up that may yet make a server, and zero if none was.
	unconfirmedAt time.Time
	// server is as last read. Its ID is 0 until it exists.
	server model.Server
	// deleted is the id of the server that the trial has deleted last.
	deleted int64
	// node is as last read, and nil until it has registered.
	node *corev1.Node
	// listedAt is when all Nodes were last searched for it.
	listedAt time.Time
	// cordonRefused is set once the user has been told of that.
	cordonRefused bool
	// cordoned is set if our last cordon worked, and cameCordoned while the Node has the one that it registered with.
	cordoned, cameCordoned bool

	began time.Time
	// ahead holds the steps that the server has yet to take.
	ahead []step
}

// Run buys the server and returns nil only if its node is usable and nothing is left by mistake.
// The end of ctx stops the trial, and that of patience the logs and the wait for pods. Nothing stops the delete.
func (t *Trial) Run(ctx, patience context.Context) error {
	polling, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	go t.launcher.Run(polling)

	t.began, t.ahead = time.Now(), stepsOf(t.plan)
	t.say("")
	usable := false
	if err := t.boot(ctx); err != nil {
		t.explain(ctx, patience, err)
	} else {
		usable = t.judge(ctx)
	}
	if err := t.cleanUp(patience); err != nil {
		return t.redact(err)
	}
	if !usable {
		return ErrFailed
	}
	return nil
}

func (t *Trial) boot(ctx context.Context) error {
	timeout := cmp.Or(t.Timeout, t.pool.ReadyTimeout)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	deadline := time.AfterFunc(timeout, func() { cancel(lateError{timeout}) })
	defer deadline.Stop()
	actions, err := t.create(ctx)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return t.follow(ctx, actions, func() { deadline.Reset(timeout) })
}

func (t *Trial) serverType() *model.ServerType { return catalog.DescribeType(t.plan.Type) }

// say prints one line. Names and messages come from outside, so it is made safe for a terminal.
func (t *Trial) say(format string, args ...any) {
	fmt.Fprintln(t.Out, text.Printable(fmt.Sprintf(format, args...)))
}

// log prints a line with the time since the create was sent.
func (t *Trial) log(what, format string, args ...any) {
	t.say("%6s  %-11s  %s", text.Duration(time.Since(t.began)), what, fmt.Sprintf(format, args...))
}
