package teardown

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/spelling"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

var uidForm = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// Scope picks servers.
type Scope struct {
	// Cluster is a cluster's name, or the UID of its kube-system namespace.
	Cluster string
	// UID, if it is known, rules out every server that carries another.
	UID string
	// Pool is empty for all.
	Pool string
	// Trials leaves out every server that `try` has not booted.
	Trials bool
	// Unlabelled adds the servers of Pool whose labels do not say whether they are the cluster's.
	Unlabelled bool
	// KeepUnlabelled takes all such servers for another cluster's.
	KeepUnlabelled bool
	// IgnoreNotFound accepts a cluster or a pool of which nothing is left.
	IgnoreNotFound bool

	// namesake is set if a server has the cluster's name and another UID, so that the name alone proves nothing.
	namesake bool
}

// among returns the scope as it applies to the servers of a project.
func (scope Scope) among(all []Server) Scope {
	scope.namesake = slices.ContainsFunc(all, func(s Server) bool { return scope.names(s) && scope.rulesOut(s) })
	return scope
}

// Of returns the servers that carry the scope's cluster and pool.
func (scope Scope) Of(servers []Server) []Server {
	scope = scope.among(servers)
	return where(servers, func(s Server) bool { return scope.hasCluster(s) && scope.covers(s) })
}

func (scope Scope) hasCluster(s Server) bool {
	return scope.names(s) && (!scope.namesake || uidOf(s) == scope.UID)
}

func (scope Scope) rulesOut(s Server) bool {
	return scope.UID != "" && uidOf(s) != "" && uidOf(s) != scope.UID
}

func (scope Scope) names(s Server) bool {
	return scope.Cluster != "" && (s.Cluster == scope.Cluster || s.ClusterUID == scope.Cluster)
}

func (scope Scope) hasPool(pool string) bool { return scope.Pool == "" || pool == scope.Pool }

func (scope Scope) covers(s Server) bool { return scope.hasPool(s.Pool) && (s.Trial || !scope.Trials) }

// oneCluster refuses a name that several clusters share.
func (scope Scope) oneCluster(all []Server) error {
	marked := where(all, func(s Server) bool { return s.Cluster == scope.Cluster && s.ClusterUID != "" })
	uids := distinct(marked, func(s Server) string { return s.ClusterUID })
	if len(uids) < 2 || scope.UID != "" {
		return nil
	}
	lines := []string{fmt.Sprintf("%d clusters share the name %s; pick one by the UID of its kube-system namespace:", len(uids), spelling.Quote(scope.Cluster))}
	for _, uid := range uids {
		servers := Scope{Cluster: uid}.Of(all)
		lines = append(lines, fmt.Sprintf("  --cluster %s (%s)", text.Printable(uid), text.Count(len(servers), "server")))
	}
	return errors.New(strings.Join(lines, "\n"))
}

// oneName refuses a name while servers carry the cluster's UID under another. They are from before
// a renaming, or belong to a clone, and a second run would have nothing left to find them by.
func (scope Scope) oneName(all []Server) error {
	uids := append(distinct(where(all, scope.hasCluster), func(s Server) string { return s.ClusterUID }), scope.UID)
	others := where(all, func(s Server) bool {
		return !scope.names(s) && scope.covers(s) && s.ClusterUID != "" && slices.Contains(uids, s.ClusterUID)
	})
	if len(others) == 0 || scope.KeepUnlabelled {
		return nil
	}
	return fmt.Errorf("the cluster's UID is also on %s of %q; purge with --cluster %s if the cluster was renamed, and add --keep-unlabelled if that is a clone",
		text.Count(len(others), "server"), distinct(others, clusterOf), text.Printable(others[0].ClusterUID))
}

// identifiable refuses a UID that finds nothing, or the lack of any identity, while
// the cluster's servers may be there under a name alone.
func (scope Scope) identifiable(all []Server) error {
	if scope.Cluster == "" {
		if scope.Unlabelled || len(all) == 0 {
			return nil
		}
		return errors.New("name the cluster with --cluster")
	}
	if !uidForm.MatchString(scope.Cluster) || scope.KeepUnlabelled || slices.ContainsFunc(all, scope.hasCluster) {
		return nil
	}
	named := where(all, func(s Server) bool {
		return s.Cluster != "" && s.ClusterUID == "" && !uidForm.MatchString(s.Cluster) && scope.covers(s)
	})
	if len(named) == 0 {
		return nil
	}
	return fmt.Errorf("no server carries the UID %s, and those of %q carry only a name; "+
		"name the cluster with --cluster, or add --keep-unlabelled if they are another's", scope.Cluster, distinct(named, clusterOf))
}

// notFound says which of the scope's names matches no server.
func (scope Scope) notFound(all []Server) error {
	const advice = "\n(add --ignore-not-found if it may be gone already)"
	if scope.Trials && slices.ContainsFunc(all, scope.hasCluster) {
		return errors.New("no trial server was found" + advice)
	}
	if ours := where(all, scope.hasCluster); len(ours) > 0 || (scope.Cluster == "" && scope.Pool != "") {
		return fmt.Errorf("the cluster has no server in pool %s%s"+advice, spelling.Quote(scope.Pool), spelling.Hint(scope.Pool, distinct(ours, poolOf)))
	}
	if scope.Cluster == "" {
		return errors.New("the cluster could not be identified, and no server in the project belongs to a pool" + advice)
	}
	if scope.namesake {
		return fmt.Errorf("no server of %s carries the UID %s of the kubeconfig's cluster"+advice, spelling.Quote(scope.Cluster), text.Printable(scope.UID))
	}
	return fmt.Errorf("no server belongs to cluster %s%s"+advice, spelling.Quote(scope.Cluster), spelling.Hint(scope.Cluster, distinct(all, clusterOf)))
}

func clusterOf(s Server) string { return s.Cluster }

// uidOf also knows the UID of a cluster without a name, which takes the name's place.
func uidOf(s Server) string {
	if s.ClusterUID == "" && uidForm.MatchString(s.Cluster) {
		return s.Cluster
	}
	return s.ClusterUID
}

func poolOf(s Server) string { return s.Pool }

func where(servers []Server, keep func(Server) bool) []Server {
	return slices.DeleteFunc(slices.Clone(servers), func(s Server) bool { return !keep(s) })
}

// distinct returns the values that a label has, in order.
func distinct(servers []Server, label func(Server) string) (values []string) {
	for _, s := range servers {
		if value := label(s); value != "" {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}
