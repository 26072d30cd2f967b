package report

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

func eventFor(n notice.Notice) (kube.Event, bool) {
	switch n.Topic { //nolint:exhaustive // Few topics are worth an Event.
	case notice.Created:
		message := fmt.Sprintf("Bought %s %s", serverInWords(n), n.Detail)
		return kube.Event{About: nodeOf(n), Reason: "HetznerServerCreated", Message: message}, true
	case notice.Deleted:
		message := fmt.Sprintf("Removed %s after %s, because %s (%s)", serverInWords(n), text.Duration(n.Lifetime), n.Detail, n.Removal)
		return kube.Event{About: nodeOf(n), Reason: "HetznerServerDeleted", Message: message}, true
	case notice.PoolUnhealthy:
		return kube.Event{Warning: true, Reason: "HetznerPoolUnhealthy", Message: "Pool " + n.Pool + " is unhealthy: " + n.Detail}, true
	case notice.CapReached:
		return kube.Event{Warning: true, Reason: "HetznerCostCapReached", Message: "Pool " + n.Pool + " cannot grow: " + n.Detail}, true
	case notice.KeptForPaidHour:
		return kube.Event{About: kube.NodeReference(n.Node), Reason: "HetznerPaidHour", Message: "The node is empty, and stays because it is " + n.Detail}, true
	case notice.ReplacementFailed:
		return kube.Event{About: kube.NodeReference(n.Node), Warning: true, Reason: "HetznerReplacementFailed", Message: "Node " + n.Node + " stays, because " + n.Detail}, true
	case notice.Replacing:
		return kube.Event{About: kube.NodeReference(n.Node), Reason: "HetznerReplacing", Message: "Node " + n.Node + " is being replaced, because " + n.Detail}, true
	case notice.ReplacementBlocked, notice.NodeLeftAlone:
		return kube.Event{About: kube.NodeReference(n.Node), Warning: true, Reason: "HetznerReplacementBlocked", Message: "Node " + n.Node + " cannot be replaced: " + n.Detail}, true
	case notice.NodeDiffers:
		return kube.Event{About: kube.NodeReference(n.Node), Warning: true, Reason: "HetznerNodeDiffers", Message: n.Detail}, true
	case notice.NodeUnused:
		return kube.Event{About: kube.NodeReference(n.Node), Warning: true, Reason: "HetznerNodeUnused", Message: n.Detail}, true
	case notice.PoolRecovered:
		return kube.Event{Reason: "HetznerPoolRecovered", Message: "Pool " + n.Pool + " is no longer unhealthy: " + n.Detail}, true
	}
	return kube.Event{}, false
}

// nodeOf names the server's Node even if there is none yet or any more. Were these
// Events about one object, client-go would merge all but the first nine of a burst.
func nodeOf(n notice.Notice) *corev1.ObjectReference {
	return kube.NodeReference(cmp.Or(n.Node, strings.ToLower(n.Server)))
}

func serverInWords(n notice.Notice) string {
	return fmt.Sprintf("server %s of pool %s (%s in %s, %s)", n.Server, n.Pool, n.Offering.ServerType, n.Offering.Location, price(n))
}
