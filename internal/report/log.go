package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/notice"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

// failures are logged as errors, and warnings with that word in front.
var (
	failures = []notice.Topic{
		notice.ConfigProblem, notice.ReloadFailed, notice.ListingFailed, notice.CatalogFailed, notice.PoolUnhealthy,
		notice.CreateRefused, notice.LaunchFailed, notice.DeleteRefused, notice.DeleteFailed,
	}
	warnings = []notice.Topic{
		notice.ConfigWarning, notice.Advice, notice.KubernetesFailed, notice.CreateDelayed, notice.KeptDespiteFault, notice.ExpanderBypassed,
		notice.KeptForItsNode, notice.CapReached, notice.NodeDiffers, notice.NodeUnused, notice.ReplacementBlocked,
		notice.ReplacementFailed, notice.NodeLeftAlone, notice.RequestFailed,
	}
	// verbose topics need -v=2. Each is a step towards a purchase or a removal, which has
	// a line of its own, or else an order that was dropped for a cause that has one.
	verbose = []notice.Topic{notice.ScalingUp, notice.Removing, notice.Deleting, notice.OrderDropped}
)

func (r *Reporter) write(n notice.Notice) {
	log, reason := r.log, cmp.Or(string(n.Reason), string(n.Removal))
	for _, field := range [][2]string{{"pool", n.Pool}, {"group", n.Group}, {"server", n.Server}, {"reason", reason}, {"detail", n.Detail}} {
		if field[1] != "" {
			log = log.WithValues(field[0], field[1])
		}
	}
	if n.Topic == notice.Created || n.Topic == notice.Deleted {
		log = log.WithValues("type", n.Offering.ServerType, "location", n.Offering.Location, "price", price(n))
	}
	if n.Topic == notice.Deleted {
		log = log.WithValues("lifetime", text.Duration(n.Lifetime))
	}
	if n.Took > 0 {
		log = log.WithValues("after", text.Duration(n.Took))
	}
	switch {
	case slices.Contains(failures, n.Topic):
		log.Error(nil, string(n.Topic))
	case slices.Contains(warnings, n.Topic):
		log.Info("Warning: " + string(n.Topic))
	case slices.Contains(verbose, n.Topic):
		log.V(2).Info(string(n.Topic))
	default:
		log.Info(string(n.Topic))
	}
}

func price(n notice.Notice) string {
	if n.Price.Hourly == 0 {
		return "price unknown"
	}
	return fmt.Sprintf("%.4f %s/h", n.Price.Hourly.Float(), n.Currency)
}
