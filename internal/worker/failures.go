package worker

import (
	"errors"
	"fmt"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/fleet"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/allot"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/launch"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/backoff"
)

// unusableError means that something which the pool names cannot be used.
type unusableError struct{ error }

// fullError means that a count has shown there to be no room.
type fullError struct{ error }

// failureOf puts a failed create or launch into the fleet's terms. It needs the store's lock.
func failureOf(s *fleet.Server, pool model.Pool, err error) backoff.Failure {
	f, verb, prefix := backoff.Failure{Reason: status.StartFailed}, "launch", ""
	created := s.ID != 0
	if !created {
		verb = "create"
	}
	_, unusable := errors.AsType[unusableError](err)
	_, full := errors.AsType[fullError](err)
	action, failed := errors.AsType[launch.ActionError](err)

	switch reaction := api.Classify(err); {
	case unusable:
		f.Reason = status.Config
	case errors.Is(err, allot.ErrNoAddress):
		f.Cause, f.Reason = backoff.NoAddress, status.Full
	case full, errors.Is(err, allot.ErrGroupsFull), reaction == api.Full:
		f.Cause, f.Reason = backoff.Full, status.Full
	case reaction == api.OutOfStock:
		f.Cause, f.Reason = backoff.SoldOut, status.OutOfStock
	case reaction == api.Quota:
		quota := api.QuotaOf(err)
		if f.Cause, f.Reason = backoff.Quota, status.Quota; quota.Cores != "" {
			f.Cause = backoff.CoreQuota
		}
		if quota.Name != "" {
			prefix = "quota " + quota.Name + ": "
		}
	case reaction == api.BadToken:
		f.Cause, f.Reason, prefix = backoff.BadToken, status.Token, "the API token is wrong, revoked or read-only: "
	case reaction == api.Forbidden:
		f.Cause, f.Reason, prefix = backoff.Forbidden, status.Token, "the API token is read-only, or the account may not buy this: "
	case failed && action.FoundNoHost():
		f.Cause = backoff.SoldOut
	case !created && reaction == api.Rejected:
		f.Cause, f.Reason = backoff.Rejected, status.Config
	case !created:
		f.Reason = status.APIError
	}
	if f.Cause == backoff.SoldOut && (pool.PlacementGroup != "" || pool.AutoPlacement || len(pool.PlacementGroups) > 0) {
		f.Cause = backoff.NoDistinctHost
	}
	if errors.Is(err, launch.ErrTimeout) {
		f.Reason = status.Timeout
	}
	f.Message = fmt.Sprintf("%s server %q (%s in %s): %s%v", verb, s.Name, s.Offering.ServerType, s.Offering.Location, prefix, api.Redact(err, pool.UserDataFor(s.Offering)))
	return f
}
