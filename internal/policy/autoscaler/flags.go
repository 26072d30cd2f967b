package autoscaler

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
)

// Flags are those of the autoscaler's flags that bind the provider too.
type Flags struct {
	ScaleDownEnabled, ScaleDownUnreadyEnabled bool
	Timers
	ScanInterval time.Duration
	Eviction

	// MaxNodesTotal is 0 for no limit.
	MaxNodesTotal int
	// CoresTotal is in cores, and MemoryTotal in GiB.
	CoresTotal, MemoryTotal Range
}

// Timers say when the autoscaler removes a node. A pool can override them.
type Timers struct {
	UnneededTime, UnreadyTime time.Duration
	UtilizationThreshold      float64
}

// Eviction says which pods keep their node, and how long the others have to stop.
type Eviction struct {
	SkipLocalStorage, SkipSystemPods, SkipCustomControllerPods bool
	// SystemPodTimeout is the age at which a system pod no longer keeps its node.
	SystemPodTimeout time.Duration
	MinReplicas      int
	// MaxGraceSeconds gives way to PriorityGraceSeconds, the longest time in --drain-priority-config.
	MaxGraceSeconds, PriorityGraceSeconds int64
}

// Grace is the longest time that an evicted pod is given to stop.
func (e Eviction) Grace() time.Duration {
	return time.Duration(cmp.Or(e.PriorityGraceSeconds, e.MaxGraceSeconds)) * time.Second
}

// StockFlags returns the autoscaler's defaults.
func StockFlags() Flags {
	return Flags{
		ScaleDownEnabled: true, ScaleDownUnreadyEnabled: true, ScanInterval: 10 * time.Second,
		Timers:     Timers{UnneededTime: 10 * time.Minute, UnreadyTime: 20 * time.Minute, UtilizationThreshold: 0.5},
		Eviction:   Eviction{SkipLocalStorage: true, SkipSystemPods: true, SkipCustomControllerPods: true, SystemPodTimeout: time.Hour, MaxGraceSeconds: 600},
		CoresTotal: Range{Max: 320_000}, MemoryTotal: Range{Max: 6_400_000},
	}
}

// Register adds the flags under the autoscaler's names, with their present values as defaults.
func (f *Flags) Register(set *flag.FlagSet) {
	const usage = "set it as the autoscaler's flag of this name is set"
	set.BoolVar(&f.ScaleDownEnabled, "scale-down-enabled", f.ScaleDownEnabled, usage)
	set.BoolVar(&f.ScaleDownUnreadyEnabled, "scale-down-unready-enabled", f.ScaleDownUnreadyEnabled, usage)
	set.DurationVar(&f.UnneededTime, "scale-down-unneeded-time", f.UnneededTime, usage)
	set.DurationVar(&f.UnreadyTime, "scale-down-unready-time", f.UnreadyTime, usage)
	set.DurationVar(&f.ScanInterval, "scan-interval", f.ScanInterval, usage)
	set.BoolVar(&f.SkipLocalStorage, "skip-nodes-with-local-storage", f.SkipLocalStorage, usage)
	set.BoolVar(&f.SkipSystemPods, "skip-nodes-with-system-pods", f.SkipSystemPods, usage)
	set.BoolVar(&f.SkipCustomControllerPods, "skip-nodes-with-custom-controller-pods", f.SkipCustomControllerPods, usage)
	set.DurationVar(&f.SystemPodTimeout, "blocking-system-pod-distruption-timeout", f.SystemPodTimeout, usage) // The autoscaler spells it so.
	set.IntVar(&f.MinReplicas, "min-replica-count", f.MinReplicas, usage)
	set.Int64Var(&f.MaxGraceSeconds, "max-graceful-termination-sec", f.MaxGraceSeconds, usage)
	set.Func("drain-priority-config", usage, f.setDrainPriorities)
	set.IntVar(&f.MaxNodesTotal, "max-nodes-total", f.MaxNodesTotal, usage)
	set.Var(&f.CoresTotal, "cores-total", usage)
	set.Var(&f.MemoryTotal, "memory-total", usage)
}

func (f *Flags) setDrainPriorities(value string) error {
	f.PriorityGraceSeconds = 0
	for pair := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ',' }) {
		_, grace, _ := strings.Cut(pair, ":")
		seconds, err := strconv.ParseInt(grace, 10, 64)
		if err != nil {
			return errors.New("it must be a list of priority:seconds")
		}
		f.PriorityGraceSeconds = max(f.PriorityGraceSeconds, seconds)
	}
	return nil
}

// Range is the value of a flag of the form min:max.
type Range struct{ Min, Max int64 }

func (r *Range) String() string { return fmt.Sprintf("%d:%d", r.Min, r.Max) }

// Set parses min:max.
func (r *Range) Set(value string) error {
	if _, err := fmt.Sscanf(value+"\n", "%d:%d\n", &r.Min, &r.Max); err != nil || r.Min > r.Max {
		return errors.New("it must be min:max, in whole numbers")
	}
	return nil
}

// Status returns the flags that the status shows.
func (f *Flags) Status() status.Autoscaler {
	return status.Autoscaler{
		ScaleDownEnabled: f.ScaleDownEnabled, SkipLocalStorage: f.SkipLocalStorage, SkipSystemPods: f.SkipSystemPods,
		SkipCustomControllerPods: f.SkipCustomControllerPods, MinReplicas: f.MinReplicas, SystemPodTimeoutSeconds: int64(f.SystemPodTimeout.Seconds()),
	}
}

// With applies a pool's overrides.
func (t Timers) With(own model.Autoscaling) Timers {
	override(&t.UnneededTime, own.ScaleDownUnneededTime)
	override(&t.UnreadyTime, own.ScaleDownUnreadyTime)
	override(&t.UtilizationThreshold, own.ScaleDownUtilizationThreshold)
	return t
}

func override[T float64 | time.Duration](value, with *T) {
	if with != nil {
		*value = *with
	}
}
