//go:build !linux

package dropin

import (
	"fmt"
	"runtime"
)

// Run fails: only Linux can promise that the stock binary dies with us.
func Run([]string, string) (int, error) {
	return 0, fmt.Errorf("the %s mode works only on Linux, not on %s: run `hcloud-autoscaler serve` beside the autoscaler", name, runtime.GOOS)
}
