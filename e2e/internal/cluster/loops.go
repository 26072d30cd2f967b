package cluster

import (
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"
)

// loops follows the status ConfigMap, which the autoscaler writes at the end of every loop.
type loops struct {
	mu      sync.Mutex
	last    time.Time
	longest time.Duration
	status  string
}

func (l *loops) handler() cache.ResourceEventHandler {
	seen := func(obj any) {
		cm, ok := obj.(*corev1.ConfigMap)
		if !ok || cm.Name != "cluster-autoscaler-status" || !strings.Contains(cm.Data["status"], "autoscalerStatus: Running") {
			return
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		if !l.last.IsZero() {
			l.longest = max(l.longest, time.Since(l.last))
		}
		l.last, l.status = time.Now(), cm.Data["status"]
	}
	return cache.ResourceEventHandlerFuncs{AddFunc: seen, UpdateFunc: func(_, obj any) { seen(obj) }}
}

// AutoscalerStatus returns the autoscaler's own report, which is empty until it has finished a loop.
func (c *Cluster) AutoscalerStatus() string {
	c.loops.mu.Lock()
	defer c.loops.mu.Unlock()
	return c.loops.status
}

// LongestPause returns the longest time in which the autoscaler finished no loop, after its first.
func (c *Cluster) LongestPause() time.Duration {
	c.loops.mu.Lock()
	defer c.loops.mu.Unlock()
	return max(c.loops.longest, time.Since(c.loops.last))
}
