package launch

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/exp/actionutil"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
)

const (
	// maxAttempts bounds the creates that fail while the API answers look-ups.
	// While it answers nothing, Create waits.
	maxAttempts = 5
	// maxClashes is higher, since a taken name shows that only the list lags.
	maxClashes = 20
)

// ErrNameTaken means that the name belongs to a server that is not this order's.
var ErrNameTaken = errors.New("another server has that name")

// Order is one server to buy.
type Order struct {
	// Opts.Name is the idempotency key: the API has no other.
	Opts hcloud.ServerCreateOpts
	// Wanted is asked just before each create leaves. Its error ends the order.
	Wanted func() error
	// Delayed is told why the order has to wait.
	Delayed func(error)
}

// Receipt is what came of an Order.
type Receipt struct {
	Server *hcloud.Server
	// Actions is empty for an adopted server, whose reply was lost.
	Actions []*hcloud.Action
	// OutcomeUnknown is set if an attempt may make a server that is not in this
	// receipt. Beside a Server, it can do so only once that has given its name up.
	OutcomeUnknown bool
}

// Create buys the server at most once, however many replies are lost.
func (l *Launcher) Create(ctx context.Context, order Order) (Receipt, error) {
	ctx = api.WithPriority(ctx, api.Launching)
	var unwanted error
	guarded := api.WithGuard(ctx, func() error { unwanted = order.Wanted(); return unwanted })

	unknown, unanswered := false, 0
	for attempt := 1; ; attempt++ {
		result, _, err := l.client.Server.Create(guarded, order.Opts)
		switch {
		case unwanted != nil:
			return Receipt{OutcomeUnknown: unknown}, unwanted
		case err == nil && result.Server.ID != 0:
			actions := actionutil.AppendNext(result.Action, result.NextActions)
			actions = slices.DeleteFunc(actions, func(a *hcloud.Action) bool { return a == nil || a.ID == 0 })
			return Receipt{Server: result.Server, Actions: actions, OutcomeUnknown: unanswered > 0}, nil
		case err == nil:
			err = errors.New("the reply names no server")
		}

		clash, reaction := hcloud.IsError(err, hcloud.ErrorCodeUniquenessError), api.Classify(err)
		if reaction == api.Uncertain {
			unanswered++
		}
		unknown = unknown || clash || unanswered > 0
		// Even a plain refusal can come of our own earlier attempt, as when that used the last of a quota.
		if unknown {
			if server, err := l.Find(ctx, order); err != nil {
				return Receipt{OutcomeUnknown: !errors.Is(err, ErrNameTaken)}, err
			} else if server != nil {
				return Receipt{Server: server, OutcomeUnknown: unanswered > 1}, nil
			}
		}
		if again := (clash && attempt < maxClashes) || (reaction.Retryable() && attempt < maxAttempts); !again {
			return Receipt{OutcomeUnknown: unknown}, err
		}
		order.Delayed(err)
		if err := api.Sleep(ctx, api.Pause(attempt)); err != nil {
			return Receipt{OutcomeUnknown: unknown}, err
		}
	}
}

// Find looks for the order's server by name, until the API gives an answer.
func (l *Launcher) Find(ctx context.Context, order Order) (*hcloud.Server, error) {
	for failures := 1; ; failures++ {
		server, _, err := l.client.Server.GetByName(ctx, order.Opts.Name)
		if err == nil {
			return claim(server, order.Opts)
		}
		order.Delayed(fmt.Errorf("look the name up: %w", err))
		if err := api.Sleep(ctx, api.Pause(failures)); err != nil {
			return nil, err
		}
	}
}

func claim(server *hcloud.Server, opts hcloud.ServerCreateOpts) (*hcloud.Server, error) {
	if server == nil || server.Name != opts.Name {
		return nil, nil
	}
	for key, want := range opts.Labels {
		if got, ok := server.Labels[key]; !ok || got != want {
			return nil, ErrNameTaken
		}
	}
	return server, nil
}
