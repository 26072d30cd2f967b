package e2e_test

import (
	"io"
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/livecheck"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// bodyReferee spares the referee the deletes whose reply has no body, and so no schema.
type bodyReferee struct{ *referee }

func (r bodyReferee) RoundTrip(req *http.Request) (*http.Response, error) {
	if route, _ := sim.RouteOf(req.Method, req.URL.Path); req.Method == http.MethodDelete && route != sim.DeleteServer {
		return r.Cloud.RoundTrip(req)
	}
	return r.referee.RoundTrip(req)
}

func TestOpenAPIDescribesTheLiveChecksRequests(t *testing.T) {
	doc := loadOpenAPI(t)
	synctest.Test(t, func(t *testing.T) {
		r := &referee{Cloud: sim.New(sim.Options{}), t: t, doc: doc}
		r.SetAvailable("cax11", "hel1", false)
		r.SetStock("cax11", "hel1", 0)
		opts := livecheck.Options{MaxServers: livecheck.DefaultServers, Timeout: livecheck.DefaultTimeout, Log: io.Discard}
		report, err := livecheck.Run(t.Context(), api.New(sim.Token, sim.Endpoint, 0, bodyReferee{r}), opts)
		require.NoError(t, err)
		assert.True(t, report.Passed(), report.Markdown(""))
	})
}
