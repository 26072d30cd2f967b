// Package statusview fetches a running provider's status and prints it.
package statusview

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
)

const (
	fetchTimeout = 10 * time.Second
	// maxDocument is over a hundred times the status of a thousand servers.
	maxDocument = 64 << 20
)

// Document is a provider's answer.
type Document struct {
	Report status.Report
	// raw keeps the fields of a provider that is newer than this program.
	raw []byte
}

// Locate turns host:port, :port or a URL into the URL of the status.
func Locate(address string) (*url.URL, error) {
	full := address
	if host, port, err := net.SplitHostPort(address); err == nil && !strings.Contains(address, "://") {
		full = "http://" + net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port)
	}
	location, err := url.Parse(full)
	if err != nil || location.Host == "" || (location.Scheme != "http" && location.Scheme != "https") {
		return nil, fmt.Errorf("%q is neither host:port nor an HTTP URL", address)
	}
	location.Path = strings.TrimSuffix(strings.TrimSuffix(location.Path, "/"), "/status") + "/status"
	return location, nil
}

// Fetch asks the provider at location.
func Fetch(ctx context.Context, location *url.URL) (Document, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location.String(), nil)
	if err != nil {
		return Document{}, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return Document{}, fmt.Errorf("no provider answers at %s (is it running, and is that its --http-listen address?): %w", location.Host, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return Document{}, fmt.Errorf("%s answered %d %s, not a provider's status", location.Redacted(), response.StatusCode, http.StatusText(response.StatusCode))
	}
	var document Document
	if document.raw, err = io.ReadAll(io.LimitReader(response.Body, maxDocument)); err != nil {
		return Document{}, fmt.Errorf("read %s: %w", location.Redacted(), err)
	}
	if err := json.Unmarshal(document.raw, &document.Report); err != nil {
		return Document{}, fmt.Errorf("%s is not a provider's status: %w", location.Redacted(), err)
	}
	if document.Report.Time.IsZero() {
		return Document{}, fmt.Errorf("%s is not a provider's status: it has no time", location.Redacted())
	}
	return document, nil
}

// WriteJSON prints the document as it came, indented.
func (d Document) WriteJSON(w io.Writer) error {
	var out bytes.Buffer
	if err := json.Indent(&out, bytes.TrimSpace(d.raw), "", "  "); err != nil {
		return err
	}
	_, err := fmt.Fprintln(w, out.String())
	return err
}

// Only returns the document without the other pools.
func (d Document) Only(pool string) (_ Document, err error) {
	var names []string
	d.Report.Pools = slices.DeleteFunc(d.Report.Pools, func(p status.Pool) bool {
		names = append(names, p.Name)
		return p.Name != pool
	})
	if len(d.Report.Pools) == 0 {
		return d, fmt.Errorf("there is no pool %q, only %q", pool, names)
	}
	d.Report.Findings = slices.DeleteFunc(d.Report.Findings, func(f model.Finding) bool { return f.Pool != "" && f.Pool != pool })
	d.Report.Unclaimed = slices.DeleteFunc(d.Report.Unclaimed, func(s status.Unclaimed) bool { return s.Pool != pool })
	d.raw, err = json.Marshal(d.Report)
	return d, err
}
