//go:build !linux

package realnode

import (
	"errors"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/process"
)

func startInNamespaces(cgroup, process.Spec) (*process.Process, error) {
	return nil, errors.ErrUnsupported
}
