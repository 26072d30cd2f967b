package main

import (
	"os"
	"runtime/debug"
)

const (
	// gcPercent is half of Go's default, since the provider has more time to spare than memory.
	gcPercent = 50
	// softLimit and the binary's own pages fit in 128 MiB, unless more than that is in use. Go does not read a container's limit.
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
