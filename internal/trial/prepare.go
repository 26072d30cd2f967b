package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/catalog"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/launch"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/cost"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/offering"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/spelling"
)

// lookUpTime bounds all look-ups together. They take a few seconds when both APIs are well.
const lookUpTime = time.Minute

// Prepare chooses the offering, and says what the trial will do and cost. It changes nothing.
func Prepare(ctx context.Context, opts Options) (*Trial, error) {
	t := &Trial{Options: opts}
	if err := t.findPool(); err != nil {
		return nil, err
	}
	cfg := t.Config
	if cfg.Token == "" {
		return nil, fmt.Errorf("%w, or pass --simulate", config.ErrNoToken)
	}
	t.client = api.New(cfg.Token, cfg.Endpoint, cfg.RequestReserve, t.Transport)
	t.launcher = launch.New(t.client)

	ctx, cancel := context.WithTimeout(ctx, lookUpTime)
	defer cancel()
	nodes, err := t.reachCluster(ctx)
	if err != nil {
		return nil, fmt.Errorf("reach Kubernetes: %w", err)
	}
	if err := t.fillSecrets(ctx); err != nil {
		return nil, err
	}
	if err := t.matchProject(ctx, nodes); err != nil {
		return nil, t.redact(err)
	}
	if err := t.lookUp(ctx); err != nil {
		return nil, t.redact(err)
	}
	return t, nil
}

// findPool refuses a pool for which the provider would buy nothing.
func (t *Trial) findPool() error {
	if err := config.Fatal(t.Config); err != nil {
		return err
	}
	if problems := t.Config.Findings.ProblemsOf(t.Pool).Errors; problems != "" {
		return errors.New(problems)
	}
	var names []string
	for _, pool := range t.Config.Pools {
		if names = append(names, pool.Name); pool.Name == t.Pool {
			t.pool = pool
			return nil
		}
	}
	return errors.New("there is no pool " + spelling.Quote(t.Pool) + cmp.Or(spelling.Hint(t.Pool, names), fmt.Sprintf("; the pools are %q", names)))
}

// clusterNode is what a Node says about the project in which its cluster runs.
type clusterNode struct {
	// serverID is 0 unless the Node is a Hetzner server.
	serverID  int64
	inService bool
}

func describeNode(node *corev1.Node) clusterNode {
	return clusterNode{model.ParseProviderID(node.Spec.ProviderID), kube.Summarize(node).Readiness == model.Ready && !node.Spec.Unschedulable}
}

// reachCluster returns the Nodes. It lists the volumes too, since no server is deleted unless that works.
func (t *Trial) reachCluster(ctx context.Context) ([]clusterNode, error) {
	nodes, _, err := kube.List(ctx, t.Cluster, kube.AllNodes, describeNode)
	if err != nil {
		return nil, err
	}
	if _, err := t.volumeHosts(ctx); err != nil {
		return nil, err
	}
	uid, err := kube.Identity(ctx, t.Cluster)
	t.identity = model.Identity{Name: t.Config.ClusterName, UID: uid}
	return nodes, err
}

// matchProject looks for signs of another cluster's kubeconfig, with which the Node would be neither cordoned nor drained.
func (t *Trial) matchProject(ctx context.Context, nodes []clusterNode) error {
	if t.simulated {
		return nil
	}
	servers, err := api.Retry(ctx, func() ([]*hcloud.Server, error) { return t.client.Server.All(ctx) })
	if err != nil {
		return fmt.Errorf("list servers: %w", err)
	}
	elsewhere := false
	for _, node := range nodes {
		if slices.ContainsFunc(servers, func(s *hcloud.Server) bool { return s.ID == node.serverID }) {
			return nil
		}
		// A Node that is out of service may have outlived a server of this project, such as an earlier trial's.
		elsewhere = elsewhere || (node.serverID != 0 && node.inService)
	}
	host := t.Cluster.Get().URL().Host
	if elsewhere {
		return fmt.Errorf("the cluster at %s runs on servers of another Hetzner project; check the kubeconfig and the token", host)
	}
	t.say("warning: no Node of the cluster at %s is a server of this project, so check the kubeconfig: a server that joins another cluster takes pods there, and is deleted undrained", host)
	return nil
}

func (t *Trial) lookUp(ctx context.Context) error {
	cat := catalog.New(t.client)
	prices, err := cat.Prices(ctx)
	if err != nil {
		return err
	}
	chosen, err := t.choose(ctx, cat, prices)
	if err != nil {
		return err
	}
	t.offering, t.plan = chosen.offering, chosen.plan
	if t.plan.Network != nil {
		room, err := cat.Room(ctx, t.plan, 1)
		if err != nil {
			return err
		}
		if min(room.Network, room.Subnet) < 1 {
			return fmt.Errorf("network %q, or its subnet, has no room for more servers", t.plan.Network.Name)
		}
	}
	t.announce(chosen.price, prices.Currency)
	return nil
}

type candidate struct {
	offering model.Offering
	plan     catalog.Plan
	price    model.Price
	rank     offering.Rank
}

// choose takes the offering that the provider would prefer for an empty pool. One that is
// listed as sold out comes last, and is still tried, since only a create can tell.
func (t *Trial) choose(ctx context.Context, cat *catalog.Catalog, prices model.PriceList) (best candidate, err error) {
	var problems model.Findings
	for i, o := range t.pool.Offerings {
		if !t.wants(o) {
			continue
		}
		plan, err := cat.Resolve(ctx, t.Config, t.pool, o)
		if err != nil {
			return best, err
		}
		if plan.Err() != nil {
			problems = problems.With(plan.Findings)
			continue
		}
		price, _ := cost.Server(catalog.DescribeType(plan.Type), plan.Location, prices, t.pool.PublicIPv4)
		rank := offering.Rank{Tier: t.pool.Tiers[i], Price: price.Hourly}
		if !plan.InStock {
			rank.Tier += slices.Max(t.pool.Tiers) + 1
		}
		if best.plan.Type == nil || rank.Before(best.rank) {
			best = candidate{o, plan, price, rank}
		}
	}
	switch {
	case best.plan.Type != nil:
		return best, nil
	case len(problems) > 0:
		return best, catalog.Plan{Findings: problems}.Err()
	}
	return best, fmt.Errorf("pool %s has no such offering; it has %s", t.pool.Name, listOfferings(t.pool.Offerings))
}

func (t *Trial) wants(o model.Offering) bool {
	return strings.EqualFold(o.ServerType, cmp.Or(t.Offering.ServerType, o.ServerType)) && strings.EqualFold(o.Location, cmp.Or(t.Offering.Location, o.Location))
}

func listOfferings(offerings []model.Offering) string {
	names := make([]string, len(offerings))
	for i, o := range offerings {
		names[i] = o.ServerType + " in " + o.Location
	}
	return strings.Join(names, ", ")
}

func (t *Trial) announce(price model.Price, currency string) {
	if t.simulated {
		t.say("Simulating Hetzner Cloud and a cluster: nothing is bought, no user data runs, and the Node is made from the template.")
	}
	for _, f := range slices.Clone(t.Config.Findings).With(t.plan.Findings) {
		if f.Pool == "" || f.Pool == t.pool.Name {
			t.say("%s: %s", f.Severity, f.Message)
		}
	}
	if t.SSH && len(t.plan.SSHKeys) == 0 {
		t.say("warning: the pool names no SSH key, so --ssh works only if the image or the user data brings one")
	}
	image := cmp.Or(t.plan.Image.Name, t.plan.Image.Description, fmt.Sprint(t.plan.Image.ID))
	t.say("This boots one %s in %s for the pool %s, from the image %s.", t.plan.Type.Name, t.plan.Location, t.pool.Name, image)
	t.say("It is to join the cluster at %s.", t.Cluster.Get().URL().Host)
	switch {
	case price.Hourly == 0:
		t.say("Hetzner lists no price for it.")
	case t.Keep:
		t.say("It costs %.4f %s net for each hour begun, and up to %.2f a month, until you delete it.", price.Hourly.Float(), currency, price.Monthly.Float())
	default:
		t.say("It costs %.4f %s net for each hour begun, and is deleted at the end.", price.Hourly.Float(), currency)
	}
}
