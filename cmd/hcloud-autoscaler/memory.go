package main

import (
	"os"
	"runtime/debug"
)

const (
	// gcPercent is half of Go's default, since the provider has more time to spare than memory.
	gcPercent = 50
	// softLimit keeps the process under 128 MiB, the binary included, unless the live heap is larger. Go does not read a container's limit.
	softLimit = 96 << 20
)

// tuneCollector sets what the user has not set by Go's own variables.
func tuneCollector() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softLimit)
	}
}
