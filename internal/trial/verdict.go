package trial

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/launch"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/nodetemplate"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

// settleTime is how long a Ready Node is watched. It may still be given its labels
// and taints, and Kubernetes takes up to 50 seconds to notice a dead kubelet.
const settleTime = time.Minute

// settle returns nil if fresh reads show the Node Ready, and its server running, at the end of settleTime.
func (t *Trial) settle(ctx context.Context) error {
	wait := settleTime
	if t.simulated {
		wait = simulatedStep
	}
	t.log("watching", "the Node must still be Ready in %s", text.Duration(wait))
	deadline := time.Now().Add(wait)
	for time.Now().Before(deadline) && api.Sleep(ctx, tick) == nil {
		if apierrors.IsNotFound(t.readNode(ctx)) {
			break
		}
	}
	nodeErr := insist(ctx, t.readNode)
	serverErr := t.readServer(ctx)
	switch {
	case ctx.Err() != nil:
		return errors.New("the trial was interrupted")
	case errors.Is(serverErr, launch.ErrGone):
		return serverErr
	case apierrors.IsNotFound(nodeErr):
		return errors.New("its Node was deleted")
	case nodeErr != nil:
		return fmt.Errorf("the Node cannot be read: %w", nodeErr)
	case t.server.Status != model.Running:
		return errors.New("the server no longer runs")
	case kube.Summarize(t.node).Readiness != model.Ready:
		return errors.New("it is so no longer")
	}
	return nil
}

// judge compares the Ready Node with the pool's template, and reports whether it is usable.
func (t *Trial) judge(ctx context.Context) bool {
	if err := t.settle(ctx); err != nil {
		t.say("")
		t.say("The node was Ready, but %v.", err)
		t.showConditions()
		if t.hasLogs() && ctx.Err() == nil && !errors.Is(err, launch.ErrGone) {
			t.showLogs(ctx)
		}
		return false
	}
	template := nodetemplate.Node(t.Config, t.pool, model.Offering{ServerType: t.plan.Type.Name, Location: t.plan.Location}, t.serverType())
	c := compare(t.Config, t.pool, template, t.node)
	if t.cameCordoned {
		c.errors = append(c.errors, "it registered unschedulable, so no pod can run there; look for --register-schedulable=false or a cordon in the user data")
	}

	t.say("")
	t.showSizes(template.Status.Allocatable, t.node.Status.Allocatable)
	t.say("")
	if len(c.errors)+len(c.notes) == 0 {
		t.say("The node is usable, and its labels, taints and size match the template.")
		return true
	}
	t.say("The node is %susable. It differs from the template:", when(len(c.errors) > 0, "not "))
	for _, problem := range c.errors {
		t.say("  error: %s", problem)
	}
	for _, note := range c.notes {
		t.say("  note: %s", note)
	}
	t.showCorrections(c)
	return len(c.errors) == 0
}

func (t *Trial) showSizes(promised, has corev1.ResourceList) {
	const row = "%-17s  %9s  %9s"
	t.say(row, "ALLOCATABLE", "TEMPLATE", "NODE")
	for _, a := range amounts {
		t.say(row, a.resource, fmt.Sprint(a.of(promised[a.resource], false), a.unit), fmt.Sprint(a.of(has[a.resource], false), a.unit))
	}
	t.say(row, corev1.ResourcePods, promised.Pods(), has.Pods())
}

func (t *Trial) showCorrections(c comparison) {
	if len(c.kubeletFlags) > 0 {
		t.say("")
		t.say("Have the user data pass these to the kubelet, or use @@labels@@ and @@taints@@ in cloudInitTemplate:")
		t.say("  %s", strings.Join(c.kubeletFlags, " "))
	}
	var lines []string
	if len(c.settings) > 0 {
		lines = nest("nodeConfigs", nest(fmt.Sprintf("%q", t.pool.Name), c.settings))
		if t.Values != nil {
			lines = nest("config", lines)
		}
	}
	if c.noZone && t.Values != nil {
		lines = append(lines, nest("hetzner", []string{"zoneLabel: false"})...)
	}
	if len(lines) > 0 {
		t.say("")
		t.say("Merge these lines into the configuration, so that the template matches the Node:")
		for _, line := range lines {
			t.say("  %s", line)
		}
	}
	if c.reserved && t.pool.Template != nil {
		t.say("If the user data has @@reserved@@ or @@reservedJSON@@, put the old values in its place, or the Node changes by as much again.")
	}
	if c.noZone && t.Values == nil {
		t.say("")
		t.say("Set HCLOUD_INSTANCES_ZONE_LABEL_ENABLED=false, so that the template has no zone either.")
	}
}

// nest puts lines of YAML under a key.
func nest(key string, lines []string) []string {
	nested := []string{key + ":"}
	for _, line := range lines {
		nested = append(nested, "  "+line)
	}
	return nested
}
