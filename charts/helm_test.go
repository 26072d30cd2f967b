// Package charts_test checks the Helm chart, what is rendered from it, and its
// alert rules and dashboard.
package charts_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
)

const chart = "hcloud-autoscaler"

// run returns what a program printed, and skips the test if it is not installed.
func run(t *testing.T, stdin, program string, args ...string) (string, error) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Skipf("%s is not on PATH", program)
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s%s", program, err, out, &stderr)
	}
	return string(out), nil
}

// template renders the chart with the given values, which win over files in args.
func template(t *testing.T, values string, args ...string) (string, error) {
	t.Helper()
	// The test cache sees only the files that this process opens.
	require.NoError(t, os.CopyFS(t.TempDir(), os.DirFS(".")))
	args = append([]string{"template", chart, chart, "--namespace=kube-system", "--kube-version=1.36.0"}, args...)
	return run(t, values, "helm", append(args, "--values=-")...)
}

// objects holds Kubernetes objects by "Kind/name".
type objects map[string]map[string]any

func render(t *testing.T, values string, args ...string) objects {
	t.Helper()
	out, err := template(t, values, args...)
	require.NoError(t, err)
	return parse(t, []byte(out))
}

func parse(t *testing.T, manifest []byte) objects {
	t.Helper()
	all := objects{}
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(manifest)); ; {
		var object unstructured.Unstructured
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return all
		}
		require.NoError(t, err)
		if object.Object != nil {
			all[object.GetKind()+"/"+object.GetName()] = object.Object
		}
	}
}

// get fails on a field that T does not have.
func get[T any](t *testing.T, all objects, key string) T {
	t.Helper()
	require.Contains(t, all, key)
	var typed T
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(all[key], &typed, true))
	return typed
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return content
}
