package nodes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/disrupt"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

const (
	pollInterval = time.Second
	// longestSilence outlasts a restart of the provider, and a change of the leader.
	longestSilence = 5 * time.Minute
	// patience is for what ends by itself within a few loops: a budget that the
	// last drain has spent, a request that is not yet seen, a Node that outlives its server.
	patience = 3 * time.Minute
)

// oldNode is a node that is to go.
type oldNode struct {
	name   string
	uid    types.UID
	server int64

	// told is the latest line about it, and since is when that was first true.
	told  string
	since time.Time
	// settled is set once there is no request to take back.
	settled bool
}

// state is how far the replacement of one node has come.
type state uint8

const (
	underWay state = iota
	// stalled is a state that should pass soon, and is a failure if it does not.
	stalled
	// blocked lasts until the user acts.
	blocked
	gone
)

// Follow prints each change until all old nodes are gone. It fails once none of those that are left can go on.
func (r *Replacement) Follow(ctx context.Context) error {
	all, heardAt, silent := len(r.left), time.Now(), false
	var drainedAt time.Time
	for {
		report, stuck, err := r.poll(ctx)
		switch {
		case len(r.left) == 0:
			fmt.Fprintf(r.Out, "Done: %s gone.\n", text.Count(all, "old node"))
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err == nil:
			heardAt = time.Now()
		case time.Since(heardAt) > longestSilence:
			return fmt.Errorf("gave up after %s without an answer: %w", longestSilence, err)
		case !silent:
			r.print("no answer, still trying: " + err.Error())
		}
		silent = err != nil
		if _, _, draining := serverWhere(report, func(s status.Server) bool { return s.Stage != "" && s.Replacement != "" }); draining {
			drainedAt = time.Now()
		}
		if len(stuck) == len(r.left) && time.Since(drainedAt) > patience {
			return fmt.Errorf("%d of %s cannot be replaced:\n%s", len(stuck), text.Count(all, "node"), strings.Join(stuck, "\n"))
		}
		select {
		case <-ctx.Done():
		case <-time.After(pollInterval):
		}
	}
}

// poll looks at every node that is left, and returns a line for each that cannot go on.
func (r *Replacement) poll(ctx context.Context) (report status.Report, stuck []string, err error) {
	if report, err = r.Status(ctx); err != nil {
		return status.Report{}, nil, err
	}
	if report.ListedAt.IsZero() {
		return report, nil, errors.New("the provider has not listed its servers yet")
	}
	for _, old := range slices.Clone(r.left) {
		state, line, err := r.look(ctx, report, old)
		if err != nil {
			return report, nil, err
		}
		r.tell(old, line)
		switch {
		case state == gone:
			r.left = slices.DeleteFunc(r.left, func(other *oldNode) bool { return other == old })
		case state == blocked, state == stalled && time.Since(old.since) > patience:
			stuck = append(stuck, text.Printable("  "+old.name+": "+line))
		}
	}
	return report, stuck, nil
}

// look asks Kubernetes only if the status does not show the request, so that a large pool takes few requests.
func (r *Replacement) look(ctx context.Context, report status.Report, old *oldNode) (state, string, error) {
	pool, s, listed := serverWhere(report, func(s status.Server) bool { return s.ID == old.server })
	// The words before the first semicolon give the reason, which the user knows.
	_, progress, _ := strings.Cut(s.Replacement, "; ")
	switch why := halted(pool, report); {
	case !listed:
	case s.State == status.Deleting || s.Stage == string(disrupt.Deleting):
		return underWay, strings.TrimSuffix("deleting its server: "+s.Problem, ": "), nil
	case why != "":
		return blocked, "the pool " + pool.Name + " replaces no node, because " + why, nil
	case s.ReplaceReason == string(disrupt.Requested) && s.Blocked:
		return blocked, progress, nil
	case s.ReplaceReason == string(disrupt.Requested) || s.Stage != "":
		return underWay, cmp.Or(progress, s.Stage), nil
	}

	node, err := readNode(ctx, r.Client, old.name)
	if err != nil && !apierrors.IsNotFound(err) {
		return underWay, "", fmt.Errorf("read Node %s: %w", old.name, err)
	}
	nodeGone := err != nil || node.UID != old.uid
	unclaimed := slices.ContainsFunc(report.Unclaimed, func(s status.Unclaimed) bool { return s.ID == old.server })
	old.settled = nodeGone || node.Annotations[model.ReplaceAnnotation] == ""
	switch {
	case nodeGone && !listed && !unclaimed:
		return gone, "gone", nil
	case nodeGone:
		return stalled, fmt.Sprintf("its Node is gone, but its server %d is still there", old.server), nil
	case !listed:
		return stalled, "the provider no longer lists its server; waits for its Node to be removed", nil
	case old.settled:
		return blocked, "the request was cancelled", nil
	}
	return stalled, strings.TrimSuffix("waits for the provider to see the request: "+s.Problem, ": "), nil
}

func (r *Replacement) tell(old *oldNode, line string) {
	if line != old.told {
		old.told, old.since = line, time.Now()
		r.print(old.name + ": " + line)
	}
}

func (r *Replacement) print(line string) {
	fmt.Fprintln(r.Out, time.Now().Format(time.TimeOnly), text.Printable(line))
}
