package trial

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/allot"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/catalog"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/launch"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

const (
	// createAttempts allows for names, addresses and places in groups that others take first.
	createAttempts = 20
	// replyTime is how long a create that is under way may go on after the trial has been stopped.
	replyTime = 30 * time.Second
)

// create buys the server, and returns the actions of its launch.
func (t *Trial) create(ctx context.Context) ([]*hcloud.Action, error) {
	// Only the reply says whether there is a server to delete, so Ctrl-C does not cut the request off.
	sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		_ = api.Sleep(sending, replyTime)
		cancel()
	})()

	batch := allot.New(t.client, func(int64) bool { return false }).Begin(t.pool, t.plan.Location, t.identity.String())
	defer batch.End()
	t.order = launch.Order{
		Opts:    t.plan.CreateOpts(t.Config, t.pool, t.offering, t.identity, t.pool.ServerName(randomHex())),
		Wanted:  ctx.Err,
		Delayed: func(err error) { t.log("waiting", "%v", t.redact(err)) },
	}
	opts := &t.order.Opts
	opts.Labels[model.TrialLabel] = randomHex()
	for attempt := 1; ; attempt++ {
		if err := batch.Assign(sending, opts); err != nil {
			return nil, err
		}
		receipt, err := t.launcher.Create(sending, t.order)
		if receipt.OutcomeUnknown {
			t.unconfirmedAt = time.Now()
		}
		switch {
		case receipt.Server != nil:
			t.take(receipt.Server)
			t.pass("server %s, id %d", t.server.Name, t.server.ID)
			return receipt.Actions, nil
		case attempt == createAttempts:
			return nil, err
		case errors.Is(err, launch.ErrNameTaken):
			opts.Name = t.pool.ServerName(randomHex())
		case !batch.Lost(opts, err):
			return nil, err
		}
	}
}

func randomHex() string {
	var random [8]byte
	_, _ = rand.Read(random[:]) // It never fails.
	return hex.EncodeToString(random[:])
}

func (t *Trial) take(server *hcloud.Server) { t.server = catalog.DescribeServer(server) }
