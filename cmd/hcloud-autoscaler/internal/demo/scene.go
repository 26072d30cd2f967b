package demo

import (
	"fmt"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// Minutes are shrunk to seconds. The provider's own pace is left as it is.
const (
	bootTime     = 2 * time.Second
	joinTime     = time.Second
	readyTimeout = 5 * time.Second
	loopInterval = 250 * time.Millisecond
)

// deadlock never ends in user data, since cloud-init is waiting for the user data.
const deadlock = "cloud-init status --wait"

var clusterConfig = fmt.Sprintf(`
imagesForArch: {amd64: ubuntu-24.04, arm64: ubuntu-24.04}
defaults:
  maxSize: 5
  keepPaidHour: false
  cloudInit: |
    #cloud-config
    runcmd: [join-cluster]
nodeConfigs:
  web: {serverType: cx23, location: fsn1}
  arm: {serverType: cax11, location: fsn1, fallbacks: [{serverType: cax31}]}
  cheap: {serverType: cx33, location: nbg1}
  spare: {serverType: cpx32, location: hel1}
  wiki: {serverTypes: [cx33, cx43, cx53], location: fsn1, replace: {consolidate: true}}
  stuck:
    serverType: cx23
    location: hel1
    readyTimeout: %s
    cloudInit: |
      #cloud-config
      runcmd: [%s, join-cluster]
`, readyTimeout, deadlock)

// workload is a demand for nodes, which any of its pools can meet, the first for choice.
type workload struct {
	name  string
	nodes int
	pools []string
}

var workloads = []workload{
	{"shop", 3, []string{"web", "spare"}},
	{"builds", 2, []string{"arm"}},
	{"video", 1, []string{"arm/cax31/fsn1"}},
	{"reports", 2, []string{"cheap", "spare"}},
	{"mail", 2, []string{"stuck", "spare"}},
}

const (
	// wiki names a workload and its pool, whose one server is far too large for its pods.
	wiki         = "wiki"
	wikiReplicas = 2
	wikiServer   = "wiki-large"
	// wikiServerAge is near the end of a paid hour, which is when the provider replaces a server to save money.
	wikiServerAge = 52 * time.Minute
)

const introduction = `The real provider and its gRPC server, between a simulated Hetzner Cloud and
stand-ins for Kubernetes and cluster-autoscaler. Three faults are planted: one
server of pool web will not start, the type of pool cheap is sold out, and the user
data of pool stuck deadlocks. One workload, video, fits only the larger fallback of
pool arm. Pool wiki has replace.consolidate, and a cx53 for two small pods.

`

func newCloud() (*sim.Cloud, error) {
	cloud := sim.New(sim.Options{BootTime: bootTime})
	cloud.SetFate(sim.First(1, "web-", sim.Fate{Fail: sim.CommandStart}))
	cloud.SetStock("cx33", "nbg1", 0)
	_, err := cloud.AddServer(sim.ServerSpec{Name: wikiServer, ServerType: "cx53", Age: wikiServerAge, Labels: map[string]string{model.PoolLabel: wiki}})
	return cloud, err
}

// getenv stands in for the environment, so that the user's variables play no part.
func getenv(key string) string {
	return map[string]string{
		config.EnvToken:         sim.Token,
		"HCLOUD_ENDPOINT":       sim.Endpoint,
		"HCLOUD_CLUSTER_CONFIG": clusterConfig,
	}[key]
}
