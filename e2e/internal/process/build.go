package process

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// BuildProvider builds hcloud-autoscaler from this repository into dir and
// returns its path. The working directory must be inside the e2e module.
func BuildProvider(ctx context.Context, dir string) (string, error) {
	root, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/hcloudautoscaler/hcloud-autoscaler").Output()
	if err != nil {
		return "", fmt.Errorf("find the repository: %w", err)
	}
	path := filepath.Join(dir, "hcloud-autoscaler")
	build := exec.CommandContext(ctx, "go", "build", "-o", path, "./cmd/hcloud-autoscaler") //nolint:gosec // The path is the caller's own.
	build.Dir = strings.TrimSpace(string(root))
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build hcloud-autoscaler: %w\n%s", err, out)
	}
	return path, nil
}
