// Package dropin stands in for the cluster-autoscaler binary. It takes that
// binary's flags, serves the provider, and runs the stock binary against it.
package dropin

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	name      = "cluster-autoscaler"
	stockName = name + ".stock"
)

// StartedAs reports whether a program's argv[0] asks for the drop-in mode.
func StartedAs(argv0 string) bool {
	return strings.TrimSuffix(filepath.Base(argv0), ".exe") == name
}

// findStock looks beside the name that we were started by and, since that may be
// a symbolic link, beside our real file.
func findStock(argv0 string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("find %s: %w", stockName, err)
	}
	if started, err := exec.LookPath(argv0); err == nil && sameFile(started, self) {
		if stock, err := stockBeside(started); err == nil {
			return stock, nil
		}
	}
	return stockBeside(self)
}

func stockBeside(file string) (string, error) {
	stock, err := filepath.Abs(filepath.Join(filepath.Dir(file), stockName))
	if err == nil {
		_, err = os.Stat(stock)
	}
	if err != nil {
		return "", fmt.Errorf("the stock autoscaler must be in the same directory as this program, under the name %s: %w", stockName, err)
	}
	return stock, nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
