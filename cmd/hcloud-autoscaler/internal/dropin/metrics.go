package dropin

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
)

// withMetrics listens at the autoscaler's address, passes every request on to it, and
// adds our series whose names have the prefix. So a scrape finds them where it always did.
func withMetrics(stockAddress string, ours prometheus.Gatherer, prefix string) http.Handler {
	return &httputil.ReverseProxy{
		Transport: &http.Transport{},
		Rewrite: func(r *httputil.ProxyRequest) {
			if r.SetURL(&url.URL{Scheme: "http", Host: stockAddress}); r.In.URL.Path == "/metrics" {
				r.Out.Header.Set("Accept", "text/plain") // The one format that can be appended to.
				r.Out.Header.Del("Accept-Encoding")
			}
		},
		ModifyResponse: func(reply *http.Response) error {
			if reply.Request.URL.Path != "/metrics" || reply.StatusCode != http.StatusOK {
				return nil
			}
			var more bytes.Buffer
			families, _ := ours.Gather() // What can be gathered is worth more than an error.
			for _, family := range families {
				if strings.HasPrefix(family.GetName(), prefix) {
					_, _ = expfmt.MetricFamilyToText(&more, family) // A buffer takes every write.
				}
			}
			reply.Header.Del("Content-Length")
			reply.Body = struct {
				io.Reader
				io.Closer
			}{io.MultiReader(reply.Body, &more), reply.Body}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
			http.Error(w, "the autoscaler does not answer", http.StatusBadGateway)
		},
	}
}
