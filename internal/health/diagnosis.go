package health

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/server"
)

// namedServers keeps a reason within an Event's length.
const namedServers = 3

// Signs is what is known, beside the server itself, of why it is no working node.
type Signs struct {
	// Delay says what holds its create up.
	Delay string
	// Namesake is a Node with its name and not its provider id.
	Namesake *model.Node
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
	case s.HadNode():
		cause = "its Node is registered but has never been Ready; look at the kubelet and the network plugin"
	case signs.Namesake != nil:
		cause = NamesakeProblem(s, *signs.Namesake)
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

// NamesakeProblem explains a Node that has a server's name and not its provider id.
func NamesakeProblem(s *server.Server, node model.Node) string {
	what := fmt.Sprintf("the provider id %q", node.ProviderID)
	if node.ProviderID == "" {
		what = "no provider id"
	}
	return fmt.Sprintf("Node %s has %s, not %s, so the Hetzner cloud controller manager is missing or the kubelet lacks --cloud-provider=external",
		node.Name, what, s.InstanceID())
}

// Waiting begins the reason of an unhealthy pool. The servers come oldest first.
func (c *Clock) Waiting(servers []*server.Server, now time.Time) string {
	reason := "no node has come for " + Brief(now.Sub(c.WaitingSince))
	var names []string
	for _, s := range servers[:min(len(servers), namedServers)] {
		names = append(names, fmt.Sprintf("%s (%s)", s.Name, Brief(s.Age(now))))
	}
	if more := len(servers) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("%d more", more))
	}
	if len(names) > 0 {
		reason += "; waiting for " + strings.Join(names, ", ")
	}
	return reason
}

// Brief words a duration in whole seconds.
func Brief(d time.Duration) string { return d.Round(time.Second).String() }
