package serve

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2/ktesting"
)

// kubeconfigWithNode names an API server whose only Node has this name.
func kubeconfigWithNode(t *testing.T, name string) string {
	t.Helper()
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v1/nodes", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"kind":"NodeList","apiVersion":"v1","items":[{"metadata":{"name":%q}}]}`, name)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return writeFile(t, filepath.Join(t.TempDir(), "kubeconfig"), fmt.Sprintf(`
current-context: test
contexts: [{name: test, context: {cluster: test}}]
clusters: [{name: test, cluster: {server: %q}}]
`, server.URL))
}

func TestKubernetesAccess(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	access := func(flag, variable string) (rest.Interface, error) {
		return coreV1FromFlags(ktesting.NewLogger(t, ktesting.NewConfig()), flag, func(string) string { return variable })
	}
	nodeSeen := func(flag, variable string) string {
		client, err := access(flag, variable)
		require.NoError(t, err)
		var nodes corev1.NodeList
		require.NoError(t, client.Get().Resource("nodes").Do(t.Context()).Into(&nodes))
		return nodes.Items[0].Name
	}
	flag, variable := kubeconfigWithNode(t, "flag"), kubeconfigWithNode(t, "variable")
	missing := filepath.Join(t.TempDir(), "missing")

	assert.Equal(t, "flag", nodeSeen(flag, variable))
	assert.Equal(t, "variable", nodeSeen("", variable))
	assert.Equal(t, "variable", nodeSeen("", missing+string(os.PathListSeparator)+variable))
	for _, variable := range []string{"", missing} {
		client, err := access("", variable)
		require.NoError(t, err)
		assert.Equal(t, rest.Interface(nil), client, "a nil pointer in the interface would pass for a client")
	}
	for _, flag := range []string{missing, writeFile(t, missing+".empty", "")} {
		_, err := access(flag, variable)
		require.ErrorContains(t, err, flag)
	}
}
