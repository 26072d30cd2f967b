package trial

import (
	"context"
	"fmt"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
)

const (
	// deleteTime outlasts a locked server and a short outage.
	deleteTime = 5 * time.Minute
	// confirmTime lets a create whose reply was lost finish and show in lists.
	confirmTime, confirmPause = 2 * time.Minute, 5 * time.Second
	// returnTime outlasts a delete action, whose failure brings the server back.
	returnTime = time.Minute
)

// cleanUp removes all that the trial has made. Its error says what is left, and how to remove that.
func (t *Trial) cleanUp(patience context.Context) error {
	ctx := context.WithoutCancel(patience)
	if t.server.ID == 0 {
		if err := t.findUnconfirmed(ctx); err != nil {
			return err
		}
	}
	if t.server.ID == 0 {
		t.removeGroup(ctx)
		if t.unconfirmedAt.IsZero() {
			t.say("No server was bought.")
		}
		return nil
	}
	t.say("")
	if t.Keep {
		_ = t.lookForNode(ctx) // It only changes the advice.
		t.sayKept()
		return nil
	}
	if err := t.vacate(patience); err != nil {
		return t.leftError(err)
	}
	if err := t.deleteServer(ctx); err != nil {
		return err
	}
	t.deleteNode(ctx)
	// A create that Hetzner handles only now finds the name free again.
	t.server.ID, t.node = 0, nil
	if err := t.findUnconfirmed(ctx); err != nil {
		return err
	} else if t.server.ID != 0 {
		return t.cleanUp(patience)
	}
	t.removeGroup(ctx)
	return nil
}

// findUnconfirmed looks for a server whose create got no reply, until none can come any more.
func (t *Trial) findUnconfirmed(ctx context.Context) error {
	if t.unconfirmedAt.IsZero() {
		return nil
	}
	deadline := t.unconfirmedAt.Add(confirmTime)
	if time.Now().Before(deadline) {
		t.log("waiting", "a create got no reply, and may yet make a server")
	}
	ctx, cancel := context.WithTimeout(ctx, deleteTime)
	defer cancel()
	for {
		found, err := t.launcher.Find(ctx, t.order)
		switch {
		case ctx.Err() != nil:
			return fmt.Errorf("server %s may exist, since Hetzner does not answer\nIf so, this deletes it: %s", t.order.Opts.Name, t.purgeCommand())
		case found != nil && found.ID != t.deleted:
			t.take(found)
			return nil
		case err != nil: // The name is another's.
			return nil //nolint:nilerr // Then ours cannot exist.
		case time.Now().After(deadline):
			t.say("That create has made no server so far. If one appears, this deletes it:")
			t.say("  %s", t.purgeCommand())
			return nil
		}
		_ = api.Sleep(ctx, confirmPause)
	}
}

// lookForNode finds a Node that has registered at the last moment.
func (t *Trial) lookForNode(ctx context.Context) error {
	t.listedAt = time.Time{}
	return t.readNode(ctx)
}

// deleteServer awaits the action, since its failure brings the server back. A server is
// not found while that action runs, so after a lost reply it must stay away for returnTime.
func (t *Trial) deleteServer(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(api.WithPriority(ctx, api.Deleting), deleteTime)
	defer cancel()
	t.log("deleting", "server %s", t.server.Name)
	var unansweredAt time.Time
	for failures := 1; ; failures++ {
		result, _, err := t.client.Server.DeleteWithResult(ctx, &hcloud.Server{ID: t.server.ID})
		accepted, absent := err == nil, hcloud.IsError(err, hcloud.ErrorCodeNotFound)
		pause := api.Pause(failures)
		if accepted {
			err = t.awaitAction(ctx, result.Action)
		}
		switch {
		case err == nil, absent && time.Since(unansweredAt) > returnTime:
			t.deleted = t.server.ID
			t.log("deleted", "server %s", t.server.Name)
			return nil
		case accepted: // The action has failed, or the time is up.
		case absent:
			pause = confirmPause
		case api.Classify(err) == api.Uncertain:
			unansweredAt = time.Now()
		case ctx.Err() == nil && !api.Classify(err).Retryable():
			return t.leftError(err)
		}
		if failures == 1 && ctx.Err() == nil {
			t.log("waiting", "the delete is tried again: %v", t.redact(err))
		}
		if api.Sleep(ctx, pause) == nil {
			continue
		}
		if accepted || time.Since(unansweredAt) <= returnTime {
			return fmt.Errorf("server %s may be left, since Hetzner has not confirmed its delete: %w\nIf so, this deletes it: %s", t.server.Name, err, t.purgeCommand())
		}
		return t.leftError(err)
	}
}

// awaitAction outlasts failed polls, which say nothing about the action.
func (t *Trial) awaitAction(ctx context.Context, action *hcloud.Action) error {
	for {
		var failure error
		err := t.client.Action.WaitForFunc(ctx, func(update *hcloud.Action) error {
			if update.Status == hcloud.ActionStatusError {
				failure = hcloud.ActionError{Code: update.ErrorCode, Message: update.ErrorMessage}
			}
			return nil
		}, action)
		if err == nil {
			return failure
		}
		if api.Sleep(ctx, confirmPause) != nil {
			return err
		}
	}
}

// deleteNode does not leave the Node to the cloud controller manager, whose absence may be why the trial has failed.
func (t *Trial) deleteNode(ctx context.Context) {
	_ = t.lookForNode(ctx) // The last read will do.
	if t.node == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	if err := t.Cluster.Delete().Resource("nodes").Name(t.node.Name).Do(ctx).Error(); err != nil && !apierrors.IsNotFound(err) {
		t.log("warning", "Node %s is left to the cloud controller manager: %v", t.node.Name, err)
		return
	}
	t.log("deleted", "Node %s", t.node.Name)
}

// removeGroup deletes the placement group that was made for the server, unless others have joined it.
func (t *Trial) removeGroup(ctx context.Context) {
	if !t.pool.AutoPlacement || t.order.Opts.PlacementGroup == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	group, err := api.Retry(ctx, func() (*hcloud.PlacementGroup, error) {
		group, _, err := t.client.PlacementGroup.GetByID(ctx, t.order.Opts.PlacementGroup.ID)
		if group != nil && len(group.Servers) == 0 {
			_, err = t.client.PlacementGroup.Delete(ctx, group)
		}
		return group, err
	})
	if err != nil {
		t.log("warning", "placement group %d is left, which costs nothing: %v", t.order.Opts.PlacementGroup.ID, t.redact(err))
	} else if group != nil && len(group.Servers) == 0 {
		t.log("deleted", "placement group %s", group.Name)
	}
}

func (t *Trial) sayKept() {
	t.say("Server %s is kept, and billed. No provider counts or deletes it. This does:", t.server.Name)
	t.say("  %s", t.purgeCommand())
	if t.node == nil {
		t.say("If its Node registers later, nothing cordons that, so drain it first.")
	}
}

func (t *Trial) leftError(why error) error {
	return fmt.Errorf("server %s is left, and billed: %w\nThis deletes it: %s", t.server.Name, why, t.purgeCommand())
}

// purgeCommand names the cluster by its UID, which no other cluster of the same name has.
func (t *Trial) purgeCommand() string {
	return fmt.Sprintf("hcloud-autoscaler purge --trials --cluster %s --pool %s --yes", t.identity.UID, t.pool.Name)
}
