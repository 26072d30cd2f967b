package serve

import (
	"strconv"

	"k8s.io/klog/v2"
)

// ProcessLogger sets the verbosity of klog, which client-go logs to as well, and
// returns its logger.
func ProcessLogger(verbosity uint8) klog.Logger {
	var level klog.Level
	_ = level.Set(strconv.Itoa(int(verbosity))) // Sets klog's global level, and fails only for text that is no number.
	return klog.Background()
}
