// Package launch takes one server from its create to running, and proves it
// when that has failed. What becomes of a failed server is the caller's choice.
package launch

import (
	"context"
	"errors"
	"fmt"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/api"
)

// Flow names the steps of a launch. It is stored in a label, so that another
// process can take the launch up.
type Flow string

// The flows.
const (
	// Plain is one create, with no private network.
	Plain Flow = "plain"
	// Network is one create that also attaches the server.
	Network Flow = "network"
	// Subnet creates the server off, attaches it and powers it on, since a
	// create cannot choose an IP range.
	Subnet Flow = "subnet"
)

// Known is false for a label value that this release did not write.
func (f Flow) Known() bool { return f == Plain || f == Network || f == Subnet }

// Commands of the actions that a launch must tell apart.
const (
	createCommand = "create_server"
	attachCommand = "attach_to_network"
	startCommand  = "start_server"
)

var (
	// ErrGone means that someone else deleted the server.
	ErrGone = errors.New("the server was deleted by someone else")
	// ErrTimeout means that a fresh read showed the launch unfinished after its time.
	ErrTimeout = errors.New("the creation timeout passed")
	// ErrUnproven means that the history shows neither a failure nor work to resume.
	ErrUnproven = errors.New("the server's history proves nothing about its launch")
)

// Launcher is safe for concurrent use.
type Launcher struct {
	client *api.Client
	poller *poller
}

// New returns a Launcher, which finishes no launch unless Run is running.
func New(client *api.Client) *Launcher {
	return &Launcher{client: client, poller: newPoller(client)}
}

// Run polls the actions of all launches until ctx ends.
func (l *Launcher) Run(ctx context.Context) { l.poller.run(api.WithPriority(ctx, api.Launching)) }

// Get reads a server afresh. It is nil only if the API says that it is gone.
func (l *Launcher) Get(ctx context.Context, id int64) (*hcloud.Server, error) {
	server, _, err := l.client.Server.GetByID(ctx, id)
	if err == nil && server != nil && server.ID != id {
		err = errors.New("the reply describes no such server")
	}
	if err != nil {
		return nil, fmt.Errorf("read server %d: %w", id, err)
	}
	return server, nil
}

// Delete makes one attempt. A server that is already gone is a success. The
// action is not awaited, because the server leaves the account at once.
func (l *Launcher) Delete(ctx context.Context, id int64) error {
	result, _, err := l.client.Server.DeleteWithResult(ctx, &hcloud.Server{ID: id})
	switch {
	case hcloud.IsError(err, hcloud.ErrorCodeNotFound):
		return nil
	case err != nil:
		return err
	}
	return failureOf(result.Action)
}

// failureOf does not use Action.Error, which is nil for a failure without a message.
func failureOf(a *hcloud.Action) error {
	if a == nil || a.Status != hcloud.ActionStatusError {
		return nil
	}
	return fmt.Errorf("action %s failed: %w", a.Command, hcloud.ActionError{Code: a.ErrorCode, Message: a.ErrorMessage})
}

func unfinished(a *hcloud.Action) bool {
	return a.Status != hcloud.ActionStatusSuccess && a.Status != hcloud.ActionStatusError
}
