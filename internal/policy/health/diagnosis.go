package health

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

// namedServers keeps a reason within an Event's length.
const namedServers = 3

// Signs is what is known, beside the server itself, of why it is no working node.
type Signs struct {
	// Delay says what holds its create up.
	Delay string
	// Namesake is a Node with its name and not its provider id.
	Namesake *model.Node
	// Taints says which taints keep pods off its Node.
	Taints string
	// NodeDeleted is set if its Node has gone again.
	NodeDeleted bool
	// UserDataErrors and UserDataWarnings are the linter's, on the user data that it got.
	UserDataErrors, UserDataWarnings string
	// Network is the private network that it should have joined.
	Network string
}

// LikelyCause guesses why a server is not a node, from the surest sign to the weakest.
func LikelyCause(s *server.Server, signs Signs) string {
	cause := "none is visible from outside; read /var/log/cloud-init-output.log or the console of the server"
	switch {
	case s.ID == 0:
		cause = "its create has not been accepted: " + cmp.Or(signs.Delay, "requests are held back for the project's rate limit")
	case signs.Taints != "":
		cause = signs.Taints
	case signs.NodeDeleted:
		cause = NodeDeleted
	case s.HadNode():
		cause = "its Node is registered but has never been Ready; look at the kubelet and the network plugin"
	case signs.Namesake != nil:
		cause = namesakeProblem(s, *signs.Namesake)
	case s.Status == model.Off && s.Phase() != server.Starting:
		cause = "the server is switched off"
	case s.Status != model.Running:
		cause = "the server has not started yet: Hetzner is slow, or requests are held back for the project's rate limit"
	case signs.UserDataErrors != "":
		cause = signs.UserDataErrors
	case signs.Network != "" && !s.PrivateIP.IsValid() && (s.Flow == model.PlainFlow || s.ReadAt.After(s.StartedAt)):
		cause = fmt.Sprintf("the server has no private address, though HCLOUD_NETWORK is %q", signs.Network)
	case signs.UserDataWarnings != "":
		cause = signs.UserDataWarnings
	case !s.IPv4.IsValid() && !s.IPv6.IsValid():
		cause = "the server has no public address, so it has no route out unless the network has a NAT gateway"
	case !s.IPv4.IsValid():
		cause = "the server has no public IPv4 address, so it has no route out to hosts without IPv6 unless the network has a NAT gateway"
	}
	return "likely cause: " + cause
}

// NodeDeleted explains a server that has outlived its Node.
const NodeDeleted = "its Node was deleted; restart its kubelet to register it again, or the autoscaler deletes the server after --max-node-provision-time"

const controllerAdvice = "the Hetzner cloud controller manager is not running, or has refused the Node and says why in its log"

// namesakeProblem explains a Node that has a server's name and not its provider id.
func namesakeProblem(s *server.Server, node model.Node) string {
	switch {
	case node.ProviderID != "":
		return fmt.Sprintf("Node %s has the provider id %q, not %s; another cloud controller, such as that of k3s, or the kubelet's --provider-id has set it",
			node.Name, node.ProviderID, s.InstanceID())
	case node.Uninitialized():
		return fmt.Sprintf("Node %s has no provider id, and waits to be initialized: %s", node.Name, controllerAdvice)
	case node.Allocatable != model.Size{}: // Only Kubernetes shows that, and the taints with it.
		return fmt.Sprintf("Node %s has no provider id, because its kubelet lacks --cloud-provider=external", node.Name)
	}
	return fmt.Sprintf("Node %s has no provider id: its kubelet lacks --cloud-provider=external, or %s", node.Name, controllerAdvice)
}

// TaintProblem explains a Node that is Ready, and that these taints keep from working.
func TaintProblem(node model.Node, taints []corev1.Taint) string {
	if node.Uninitialized() {
		return fmt.Sprintf("Node %s still has the taint %s: %s", node.Name, model.UninitializedTaint, controllerAdvice)
	}
	return fmt.Sprintf("Node %s has the taint %s, which keeps pods away; check what should remove it, such as the network plugin, or list it in the pool's taints",
		node.Name, taints[0].ToString())
}

// Waiting begins the reason of an unhealthy pool. The servers come oldest first.
func (c *Clock) Waiting(servers []*server.Server, now time.Time) string {
	reason := "no node has come for " + text.Duration(now.Sub(c.WaitingSince))
	var names []string
	for _, s := range servers[:min(len(servers), namedServers)] {
		names = append(names, fmt.Sprintf("%s (%s)", s.Name, text.Duration(s.Age(now))))
	}
	if more := len(servers) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("%d more", more))
	}
	if len(names) > 0 {
		reason += "; waiting for " + strings.Join(names, ", ")
	}
	return reason
}

// NotUnregistered refuses the delete of a server that has this Node, although the autoscaler has found none.
func NotUnregistered(s *server.Server, node model.Node) error {
	err := fmt.Errorf("server %q has a Node, and deleting it would kill that Node's pods", s.Name)
	if node.ProviderID != s.InstanceID() {
		return fmt.Errorf("%w: %s", err, namesakeProblem(s, node))
	}
	return err
}
