package trial

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/launch"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/health"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

// lateError is the end of the time that a server has to become a node.
type lateError struct{ timeout time.Duration }

func (e lateError) Error() string {
	return "not within " + text.Duration(e.timeout) + " (--timeout allows more)"
}

// explain names the step that has failed and the likely cause, and leads to the server's logs.
func (t *Trial) explain(ctx, patience context.Context, err error) {
	failed := t.failedStep(err)
	t.say("")
	if ctx.Err() != nil {
		t.say("Interrupted before the step %q.", failed)
		if t.SSH && t.hasLogs() { // The user has probably given up waiting.
			t.showLogs(patience)
		}
		return
	}
	t.say("Failed at the step %q: %v.", failed, t.redact(err))
	if _, late := errors.AsType[lateError](err); late || errors.Is(err, errWrongNode) {
		t.explainWait(ctx)
	} else if cause := t.refusalCause(err); cause != "" {
		t.say("  likely cause: %s", cause)
	}
	if t.hasLogs() && !errors.Is(err, launch.ErrGone) {
		t.showLogs(ctx)
	}
}

// failedStep goes by a failed action first, since a server shows its id and its address before their actions have ended.
func (t *Trial) failedStep(err error) step {
	switch action, failed := errors.AsType[launch.ActionError](err); {
	case failed && action.FoundNoHost():
		return created
	case failed && action.IsAttach():
		return attached
	case failed, len(t.ahead) == 0:
		return started
	}
	return t.ahead[0]
}

// refusalCause explains an error of Hetzner's, or is empty if that speaks for itself.
func (t *Trial) refusalCause(err error) string {
	action, failed := errors.AsType[launch.ActionError](err)
	switch reaction := api.Classify(err); {
	case reaction == api.OutOfStock, failed && action.FoundNoHost():
		others := slices.DeleteFunc(slices.Clone(t.pool.Offerings), func(o model.Offering) bool { return o == t.offering })
		return fmt.Sprintf("%s is sold out in %s", t.plan.Type.Name, t.plan.Location) +
			when(t.order.Opts.PlacementGroup != nil, ", or no host is left for its placement group") +
			when(len(others) > 0, "; --type and --location pick one of "+listOfferings(others))
	case reaction == api.Quota:
		return "the project is at one of its limits, which Hetzner raises on request"
	case reaction == api.BadToken, reaction == api.Forbidden:
		return "the API token is read-only or revoked, or the account may not buy this"
	case failed, errors.Is(err, launch.ErrTimeout):
		return "a fault at Hetzner, since the user data has no part in this step; try again, or another offering"
	}
	return ""
}

// explainWait gives the provider's own diagnosis, from fresh reads of the server and its Node.
func (t *Trial) explainWait(ctx context.Context) {
	problems := t.Config.Findings.ProblemsOf(t.pool.Name)
	signs := health.Signs{Delay: "Hetzner does not answer, or the project is at its rate limit", UserDataErrors: problems.UserDataErrors, UserDataWarnings: problems.UserDataWarnings}
	if t.plan.Network != nil {
		signs.Network = t.plan.Network.Name
	}
	if t.server.ID != 0 {
		_ = t.readServer(ctx) // The last read will do.
		err := t.lookForNode(ctx)
		if err != nil && !apierrors.IsNotFound(err) {
			t.say("  likely cause: Kubernetes cannot be asked, so the Node may be there unseen: %v", err)
			return
		} else if err != nil && t.node != nil {
			t.say("  likely cause: its Node was deleted, as the cloud controller manager does if its token is for another project")
			return
		}
	}
	s := server.Listed(t.server, server.Ordered, time.Now())
	s.ReadAt = time.Now()
	if t.node != nil {
		node := kube.Summarize(t.node)
		switch taints := startupTaints(t.pool, t.node); {
		case node.ProviderID != s.InstanceID():
			signs.Namesake = &node
		case node.Uninitialized(), node.Readiness == model.Ready && len(taints) > 0:
			signs.Taints = health.TaintProblem(node, taints)
		default:
			s.RegisteredAt = t.node.CreationTimestamp.Time
		}
	}
	t.say("  %s", health.LikelyCause(&s, signs))
	if t.awaits(registered) {
		t.say("  to check: that the user data has the control plane's address and a valid join token, that the firewalls let the server reach it, and that the kubeconfig is that cluster's")
	}
	if t.node != nil {
		t.showConditions()
	}
}

func (t *Trial) showConditions() {
	for _, c := range t.node.Status.Conditions {
		if healthy := (c.Type == corev1.NodeReady) == (c.Status == corev1.ConditionTrue); !healthy && c.Message != "" {
			t.say("  the Node says %s=%s: %s", c.Type, c.Status, t.hideSecrets(c.Message))
		}
	}
}
