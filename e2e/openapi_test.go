package e2e_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr/testr"
	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/openapi"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

func loadOpenAPI(t *testing.T) *openapi.Document {
	t.Helper()
	path := os.Getenv("HCLOUD_OPENAPI")
	if path == "" {
		t.Skip("HCLOUD_OPENAPI does not name Hetzner's OpenAPI document (docs.hetzner.cloud/cloud.spec.json)")
	}
	doc, err := openapi.Load(path)
	require.NoError(t, err)
	return doc
}

// referee is a transport that holds both sides of every exchange to the document.
type referee struct {
	*sim.Cloud
	t   *testing.T
	mu  sync.Mutex
	doc *openapi.Document
}

func (r *referee) RoundTrip(req *http.Request) (*http.Response, error) {
	var sent []byte
	if req.Body != nil {
		sent, _ = io.ReadAll(req.Body)
		req = req.Clone(req.Context())
		req.Body = io.NopCloser(bytes.NewReader(sent))
	}
	resp, err := r.Cloud.RoundTrip(req)

	r.mu.Lock()
	defer r.mu.Unlock()
	route, _ := sim.RouteOf(req.Method, req.URL.Path)
	if problem := r.doc.CheckRequest(route, req.URL.Query(), sent); problem != nil {
		r.t.Errorf("request %s %s: %v", req.Method, req.URL, problem)
	}
	if err != nil {
		return nil, err
	}
	got, _ := io.ReadAll(resp.Body)
	resp.Body = io.NopCloser(bytes.NewReader(got))
	if problem := r.doc.CheckReply(route, resp.StatusCode, got); problem != nil {
		r.t.Errorf("reply %d to %s: %v", resp.StatusCode, route, problem)
	}
	return resp, nil
}

// furnish adds one of everything that a create can refer to, and returns their ids by path.
func furnish(t *testing.T, cloud *sim.Cloud) map[string]int64 {
	t.Helper()
	network, err := cloud.AddNetwork(sim.Network{Name: "net", Subnets: []string{"10.0.1.0/24", "10.0.2.0/24"}})
	require.NoError(t, err)
	return map[string]int64{
		"networks": network, "firewalls": cloud.AddFirewall("wall"), "ssh_keys": cloud.AddSSHKey("key"),
		"placement_groups": cloud.AddPlacementGroup("spread"), "server_types": 22, "locations": 1,
		"images": cloud.AddImage(sim.Image{Architecture: "arm", Labels: map[string]string{"os": "talos"}}),
	}
}

func TestOpenAPIDescribesTheSimulatorsReplies(t *testing.T) {
	doc := loadOpenAPI(t)
	for seed := range uint64(8) {
		synctest.Test(t, func(t *testing.T) {
			r := &referee{Cloud: sim.New(sim.Options{Quirks: sim.RandomQuirks(seed)}), t: t, doc: doc}
			ids := furnish(t, r.Cloud)
			send := func(method, path, body string) int {
				req, err := http.NewRequestWithContext(t.Context(), method, sim.Endpoint+path, strings.NewReader(body))
				require.NoError(t, err)
				req.Header.Set("Authorization", "Bearer "+sim.Token)
				resp, err := r.RoundTrip(req)
				require.NoError(t, err)
				require.NoError(t, resp.Body.Close())
				return resp.StatusCode
			}
			create := func(name, more string) int {
				return send("POST", "/servers", `{"name":"`+name+`","server_type":"cx23","image":"debian-13"`+more+`}`)
			}
			r.SetFate(sim.First(1, "bad", sim.Fate{Fail: sim.CommandStart}))
			require.Equal(t, 201, create("private", `,"start_after_create":false,"public_net":{"enable_ipv4":false,"enable_ipv6":false}`))
			require.Equal(t, 201, create("bad", ""))
			require.Equal(t, 201, create("full", fmt.Sprintf(`,"ssh_keys":["key"],"networks":[%d],"firewalls":[{"firewall":%d}],"placement_group":%d`,
				ids["networks"], ids["firewalls"], ids["placement_groups"])))
			ids["servers"] = r.Servers()[0].ID
			server := fmt.Sprint("/servers/", ids["servers"])
			action, _, err := r.Client().Server.Action.List(t.Context(), hcloud.ActionListOpts{})
			require.NoError(t, err)

			readAll := func() {
				paths := []string{
					"/pricing", "/servers/actions", "/networks/actions", "/servers?per_page=1&page=2", server + "/actions",
					fmt.Sprint("/networks/", ids["networks"], "/actions"), fmt.Sprint("/actions/", action[0].ID), fmt.Sprint("/actions?id=", action[0].ID),
				}
				for kind, id := range ids {
					paths = append(paths, "/"+kind, fmt.Sprint("/", kind, "/", id))
					assert.Equal(t, 404, send("GET", "/"+kind+"/999", ""))
				}
				for _, path := range paths {
					assert.Equal(t, 200, send("GET", path, ""), path)
				}
				time.Sleep(time.Minute)
			}
			readAll()
			assert.Equal(t, 201, send("POST", server+"/actions/attach_to_network", fmt.Sprintf(`{"network":%d}`, ids["networks"])))
			readAll()
			assert.Equal(t, 201, send("POST", server+"/actions/poweron", ""))
			readAll()
			assert.Equal(t, 200, send("DELETE", server, ""))

			assert.Equal(t, 409, create("full", ""))
			assert.Equal(t, 422, create("a_b", ""))
			r.SetQuota(sim.ServerQuota, 0)
			assert.Equal(t, 403, create("over", ""))
			r.SetRemaining(sim.MainBucket, 0)
			assert.Equal(t, 429, create("over", ""))
		})
	}
}

const everySetting = `{
  "imagesForArch": {"amd64": "ubuntu-24.04", "arm64": "os=talos"},
  "nodeConfigs": {
    "plain": {"cloudInit": "#cloud-config", "serverLabels": {"team": "a"}, "placementGroup": "spread"},
    "subnet": {"cloudInit": "#cloud-config", "subnetIPRange": "10.0.1.0/24"}
  }
}`

func TestOpenAPIDescribesOurRequests(t *testing.T) {
	doc := loadOpenAPI(t)
	synctest.Test(t, func(t *testing.T) {
		r := &referee{Cloud: sim.New(sim.Options{}), t: t, doc: doc}
		ids := furnish(t, r.Cloud)
		env := map[string]string{
			"HCLOUD_TOKEN": sim.Token, "HCLOUD_ENDPOINT": sim.Endpoint, "HCLOUD_CLUSTER_NAME": "test", "HCLOUD_CLUSTER_CONFIG": everySetting,
			"HCLOUD_NETWORK": "net", "HCLOUD_FIREWALL": fmt.Sprint(ids["firewalls"]), "HCLOUD_SSH_KEY": "key",
		}
		start := func() *hetzner.CloudProvider {
			cfg, err := hetzner.LoadClusterConfig([]string{"0:10:cx23:fsn1:plain", "0:10:cax11:hel1:subnet"}, func(key string) string { return env[key] })
			require.NoError(t, err)
			p, err := hetzner.New(cfg, hetzner.Options{Transport: r, Logger: testr.New(t)})
			require.NoError(t, err)
			t.Cleanup(p.Cleanup)
			require.NoError(t, p.Refresh(t.Context()))
			return p
		}
		grow := func(p *hetzner.CloudProvider) {
			for _, g := range p.NodeGroups() {
				require.NoError(t, g.IncreaseSize(t.Context(), 2))
			}
		}
		requireHealthy := func(n int) {
			time.Sleep(90 * time.Second)
			require.Len(t, slices.DeleteFunc(r.Servers(), func(s sim.Server) bool { return !s.Healthy() || len(s.Networks) == 0 }), n)
		}

		// A launch in both flows, with a server to adopt.
		p := start()
		r.Inject(sim.Fault{Route: sim.CreateServer, Drop: true, Applied: true, Count: 1})
		grow(p)
		requireHealthy(4)

		// A restart in the middle of both flows.
		grow(p)
		time.Sleep(2 * time.Second)
		p.Cleanup()
		p = start()
		requireHealthy(8)

		node := &corev1.Node{Spec: corev1.NodeSpec{ProviderID: fmt.Sprint("hcloud://", r.Servers()[0].ID)}}
		require.NoError(t, p.NodeGroupForNode(node).DeleteNodes([]*corev1.Node{node}))
		requireHealthy(7)

		for _, route := range []sim.Route{
			sim.ListServers, sim.GetServer, sim.CreateServer, sim.DeleteServer, sim.AttachToNetwork, sim.PowerOn,
			sim.PollActions, sim.ServerHistory, sim.NetworkHistory, sim.ListServerTypes, sim.GetPricing, sim.ListImages,
			sim.ListNetworks, sim.GetFirewall, sim.ListSSHKeys, sim.ListPlacementGroups,
		} {
			assert.NotZero(t, r.Counts().Route(route), "the test never saw %s", route)
		}
		assert.True(t, slices.ContainsFunc(r.Requests(), func(r sim.Request) bool {
			return r.Route == sim.ListServers && strings.Contains(r.Query, "name=plain-")
		}), "the test never saw a search by name")
	})
}

func TestOpenAPICheckCanFail(t *testing.T) {
	doc := loadOpenAPI(t)
	const valid = `{"name":"a","server_type":114,"image":"debian-13"`
	require.NoError(t, doc.CheckRequest(sim.CreateServer, nil, []byte(valid+`}`)))
	for _, body := range []string{`{"name":"a"}`, valid + `,"datacenter":"fsn1-dc14"}`, valid + `,"networks":["net"]}`} {
		require.Error(t, doc.CheckRequest(sim.CreateServer, nil, []byte(body)), body)
	}
	for _, query := range []url.Values{{"sort": {"size"}}, {"page": {"first"}}, {"label": {"a"}}, {"name": {"a", "b"}}} {
		require.Error(t, doc.CheckRequest(sim.ListServers, query, nil), query)
	}
	require.Error(t, doc.CheckRequest("GET /server_groups", nil, nil))
	require.Error(t, doc.CheckReply(sim.GetServer, 200, []byte(`{"server":{"id":1}}`)))
	require.Error(t, doc.CheckReply(sim.GetServer, 404, []byte(`{"message":"gone"}`)))
}
