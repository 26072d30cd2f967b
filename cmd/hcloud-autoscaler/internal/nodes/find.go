// Package nodes finds the nodes that a user names, and has them replaced.
package nodes

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube/drain"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/explain"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/spelling"
)

const requestTimeout = 10 * time.Second

// Find looks a node up in the provider's status, and reads it and its pods from Kubernetes.
func Find(ctx context.Context, client rest.Interface, report status.Report, name string) (explain.Node, error) {
	pool, server, found := serverWhere(report, func(s status.Server) bool { return s.NodeName == name && name != "" })
	if !found {
		return explain.Node{}, notManaged(ctx, client, report, name)
	}
	contents, err := (&drain.Reader{Client: client}).Read(ctx, name, "")
	if apierrors.IsNotFound(err) {
		return explain.Node{}, fmt.Errorf("%w; is the kubeconfig that of the provider's cluster?", err)
	} else if err != nil {
		return explain.Node{}, err
	}
	if id := contents.From.Spec.ProviderID; id != "" && id != model.ProviderID(server.ID) {
		return explain.Node{}, fmt.Errorf("the Node %s is on %q, and the provider's on server %d; is the kubeconfig that of the provider's cluster?", name, id, server.ID)
	}
	return explain.Node{Pool: pool, Server: server, Contents: contents}, nil
}

// notManaged tells a mistyped name from a Node that is in no pool.
func notManaged(ctx context.Context, client rest.Interface, report status.Report, name string) error {
	quoted := strconv.Quote(name) // spelling.Quote would take its random digits for a secret, and hide them.
	if _, s, found := serverWhere(report, func(s status.Server) bool { return s.Name == name }); found && s.NodeName == "" {
		return fmt.Errorf("the server %s has no Node that the provider knows of; see hcloud-autoscaler status", quoted)
	} else if found {
		return fmt.Errorf("%s is the name of a server, whose Node is %s", quoted, s.NodeName)
	}
	if _, err := readNode(ctx, client, name); err == nil {
		return fmt.Errorf("the Node %s is in none of the provider's pools, so the provider never removes or replaces it", quoted)
	}
	var known []string
	for _, pool := range report.Pools {
		known = append(known, nodeNames(pool)...)
	}
	if nearest := spelling.Nearest(name, known); nearest != "" {
		return fmt.Errorf("the provider has no node %s; did you mean %q?", quoted, nearest)
	}
	return fmt.Errorf("the provider has no node %s; hcloud-autoscaler status lists those that it has", quoted)
}

// OfPool names the Nodes of a pool, and fails if there is none.
func OfPool(report status.Report, name string) ([]string, error) {
	var known []string
	for _, pool := range report.Pools {
		if known = append(known, pool.Name); pool.Name != name {
			continue
		}
		if names := nodeNames(pool); len(names) > 0 {
			return names, nil
		}
		return nil, fmt.Errorf("the pool %s has no node", spelling.Quote(name))
	}
	return nil, fmt.Errorf("there is no pool %s%s", spelling.Quote(name), spelling.Hint(name, known))
}

func nodeNames(pool status.Pool) (names []string) {
	for _, s := range pool.Servers {
		if s.NodeName != "" && s.State != status.Deleting && !s.Coming {
			names = append(names, s.NodeName)
		}
	}
	return names
}

func serverWhere(report status.Report, match func(status.Server) bool) (status.Pool, status.Server, bool) {
	for _, pool := range report.Pools {
		if at := slices.IndexFunc(pool.Servers, match); at >= 0 {
			return pool, pool.Servers[at], true
		}
	}
	return status.Pool{}, status.Server{}, false
}

func readNode(ctx context.Context, client rest.Interface, name string) (*corev1.Node, error) {
	node := &corev1.Node{}
	return node, client.Get().Resource("nodes").Name(name).Timeout(requestTimeout).Do(ctx).Into(node)
}
