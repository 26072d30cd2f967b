package kube_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube"
)

// The pods of a dead node never finish terminating, and must not keep it.
func TestReadNodeLeavesOutOverduePods(t *testing.T) {
	deleted := func(name string, ago time.Duration) string {
		return fmt.Sprintf(`{"metadata":{"name":%q,"deletionTimestamp":%q}}`, name, time.Now().Add(-ago).Format(time.RFC3339))
	}
	client := connect(t, func(r *http.Request) (int, string) {
		if strings.HasSuffix(r.URL.Path, "/pods") {
			return http.StatusOK, `{"items":[{"metadata":{"name":"running"}},` + deleted("stopping", 0) + "," + deleted("overdue", 2*time.Minute) + `]}`
		}
		return http.StatusOK, `{}`
	})
	contents, err := kube.ReadNode(t.Context(), client, "web-1")
	require.NoError(t, err)
	var names []string
	for _, pod := range contents.Pods.Items {
		names = append(names, pod.Name)
	}
	assert.Equal(t, []string{"running", "stopping"}, names)
}
