package teardown

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/spelling"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

// Plan is what a purge deletes.
type Plan struct {
	Servers []Server
	Groups  []*hcloud.PlacementGroup

	scope Scope
	// aliases are the names and the UID that the cluster's servers carry.
	aliases []string
	// doubtful holds the servers that stay, although they may be the cluster's.
	doubtful []Server
	// sharedPools are the pools in which another cluster has servers.
	sharedPools []string
}

// NewPlan picks from all of the project's servers. It fails if the scope
// matches nothing, or does not tell one cluster from another.
func NewPlan(ctx context.Context, client *api.Client, scope Scope, all []Server) (Plan, error) {
	scope = scope.among(all)
	if err := cmp.Or(scope.oneCluster(all), scope.oneName(all), scope.identifiable(all)); err != nil {
		return Plan{}, err
	}
	ours := where(all, scope.hasCluster)
	p := Plan{scope: scope}
	p.aliases = slices.Concat([]string{scope.Cluster, scope.UID}, distinct(ours, clusterOf), distinct(ours, uidOf))
	p.sharedPools = distinct(where(all, func(s Server) bool { return s.Cluster != "" && !scope.hasCluster(s) }), poolOf)
	p.Servers = where(all, p.includes)
	if !scope.Unlabelled && !scope.KeepUnlabelled {
		p.doubtful = where(all, p.mayInclude)
	}
	// Only the servers that carry both link a name to a UID, so a second run would not find the others.
	if slices.ContainsFunc(p.doubtful, func(s Server) bool { return s.Cluster != "" }) {
		return Plan{}, p.Incomplete()
	}
	var err error
	if p.Groups, err = p.groups(ctx, client, all); err != nil {
		return Plan{}, err
	}
	// With a mistyped name, --unlabelled finds the old servers and misses the pool's new ones.
	missesCluster := scope.Cluster != "" && len(ours) == 0 && len(p.Servers) > 0 && slices.Contains(p.sharedPools, scope.Pool)
	switch {
	case scope.IgnoreNotFound, !p.Empty() && !missesCluster:
		return p, nil
	case missesCluster:
		return Plan{}, fmt.Errorf("no server belongs to cluster %s, and pool %s has servers of another%s\n(if the name is right, add --ignore-not-found)",
			spelling.Quote(scope.Cluster), spelling.Quote(scope.Pool), spelling.Hint(scope.Cluster, distinct(all, clusterOf)))
	case len(p.doubtful) > 0:
		return Plan{}, fmt.Errorf("%w\n%w", scope.notFound(all), p.Incomplete())
	}
	return Plan{}, scope.notFound(all)
}

// Empty reports whether there is nothing to delete.
func (p Plan) Empty() bool { return len(p.Servers) == 0 && len(p.Groups) == 0 }

// Incomplete is an error if the plan leaves servers that may be the cluster's.
func (p Plan) Incomplete() error {
	if len(p.doubtful) == 0 {
		return nil
	}
	var flags []string
	for _, pool := range distinct(p.doubtful, poolOf) {
		advice := "--pool " + text.Printable(pool) + " --unlabelled"
		if slices.Contains(p.sharedPools, pool) { // By then no server may carry the name, which would look mistyped.
			advice += " --ignore-not-found"
		}
		flags = append(flags, advice)
	}
	return fmt.Errorf("%s may be this cluster's, but the labels do not say; purge with %s if so, and add --keep-unlabelled if not",
		text.Count(len(p.doubtful), "more server"), strings.Join(flags, ", then with "))
}

func (p Plan) includes(s Server) bool {
	if p.scope.hasCluster(s) {
		return p.scope.covers(s)
	}
	return p.scope.Unlabelled && p.scope.Pool != "" && p.mayInclude(s)
}

// mayInclude reports whether a server lacks the label that would prove it the cluster's, or another's.
func (p Plan) mayInclude(s Server) bool {
	if p.scope.hasCluster(s) || p.scope.rulesOut(s) || !p.scope.covers(s) {
		return false
	}
	return s.ClusterUID == "" && (s.Cluster == "" || slices.Contains(p.aliases, s.Cluster))
}

// groups returns the placement groups that were made for the scope. Clusters of one
// name share their groups, so one that holds a server of another stays.
func (p Plan) groups(ctx context.Context, client *api.Client, all []Server) ([]*hcloud.PlacementGroup, error) {
	opts := hcloud.PlacementGroupListOpts{ListOpts: hcloud.ListOpts{PerPage: api.PageSize, LabelSelector: model.PlacementLabel}}
	groups, err := api.Retry(ctx, func() ([]*hcloud.PlacementGroup, error) { return client.PlacementGroup.AllWithOpts(ctx, opts) })
	if err != nil {
		return nil, fmt.Errorf("list placement groups: %w", err)
	}
	staying := where(all, func(s Server) bool { return !p.includes(s) })
	return slices.DeleteFunc(groups, func(g *hcloud.PlacementGroup) bool {
		owner := g.Labels[model.ClusterLabel]
		ours := slices.Contains(p.aliases, owner)
		if owner == "" {
			ours = p.scope.Unlabelled
		}
		shared := slices.ContainsFunc(staying, func(s Server) bool { return slices.Contains(g.Servers, s.ID) })
		if p.scope.Trials { // An empty group may be one that a running provider is about to fill.
			ours = ours && slices.ContainsFunc(p.Servers, func(s Server) bool { return slices.Contains(g.Servers, s.ID) })
		}
		return !ours || shared || g.Labels[model.PlacementLabel] == "" || !p.scope.hasPool(g.Labels[model.PoolLabel])
	}), nil
}
