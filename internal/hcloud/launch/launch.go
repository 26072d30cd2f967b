// Package launch takes one server from its create to running, and proves it
// when that has failed. What becomes of a failed server is the caller's choice.
package launch

import (
	"context"
	"errors"
	"fmt"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
)

// Commands of the actions that a launch must tell apart.
const (
	createCommand = "create_server"
	attachCommand = "attach_to_network"
	startCommand  = "start_server"
)

// canceledCode is the error of an action that another one's failure has ended.
const canceledCode = "canceled"

var (
	// ErrGone means that someone else deleted the server.
	ErrGone = errors.New("the server was deleted by someone else")
	// ErrTimeout means that a fresh read showed the launch unfinished and making no progress.
	ErrTimeout = errors.New("the creation timeout passed")
	// ErrUnproven means that the history shows neither a failure nor work to resume.
	ErrUnproven = errors.New("the server's history does not show whether its launch succeeded")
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

// ActionError is a failed action. Unlike the SDK's, it exists for a failure without a message too.
type ActionError struct {
	Command string
	Cause   hcloud.ActionError
}

func (e ActionError) Error() string { return fmt.Sprintf("action %s failed: %v", e.Command, e.Cause) }

func (e ActionError) Unwrap() error { return e.Cause }

// FoundNoHost reports whether the create itself failed. That is the step in which
// Hetzner looks for a host, and the code that it gives for finding none is not known.
func (e ActionError) FoundNoHost() bool {
	return e.Command == createCommand && e.Cause.Code != canceledCode
}

// IsAttach reports whether it was the attach to the network that failed.
func (e ActionError) IsAttach() bool { return e.Command == attachCommand }

func failureOf(a *hcloud.Action) error {
	if a == nil || a.Status != hcloud.ActionStatusError {
		return nil
	}
	return ActionError{a.Command, hcloud.ActionError{Code: a.ErrorCode, Message: a.ErrorMessage}}
}

func unfinished(a *hcloud.Action) bool {
	return a.Status != hcloud.ActionStatusSuccess && a.Status != hcloud.ActionStatusError
}
