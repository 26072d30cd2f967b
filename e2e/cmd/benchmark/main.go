// Command benchmark runs load and fault scenarios under real cluster-autoscaler
// binaries, against the simulated Hetzner Cloud, and prints a table.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/bench"
	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/cluster"
	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/controlplane"
	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/process"
)

type options struct {
	upstream, grpc, intree string
	run                    string
	parallel               int
}

func main() {
	var o options
	flag.StringVar(&o.upstream, "upstream", os.Getenv("E2E_AUTOSCALER_UPSTREAM"), "cluster-autoscaler `binary` with its own Hetzner provider")
	flag.StringVar(&o.grpc, "grpc", os.Getenv("E2E_AUTOSCALER"), "stock cluster-autoscaler `binary`, to run beside this repository's provider and in its drop-in mode")
	flag.StringVar(&o.intree, "intree", os.Getenv("E2E_AUTOSCALER_INTREE"), "cluster-autoscaler `binary` with intree/ linked in")
	flag.StringVar(&o.run, "run", "", "run only the scenarios whose name matches this `regexp`")
	flag.IntVar(&o.parallel, "parallel", 4, "clusters at once")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "benchmark:", err)
		os.Exit(1)
	}
}

func run(o options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	b, err := o.benchmark()
	if err = errors.Join(err, controlplane.Missing()); err != nil {
		return err
	}
	if b.Dir, err = os.MkdirTemp("", "hcloud-autoscaler-benchmark-"); err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "Logs are in", b.Dir)
	provider := sync.OnceValues(func() (string, error) { return process.BuildProvider(ctx, b.Dir) })
	for i, c := range b.Contenders {
		if c.Name == "grpc" || c.Autoscaler.DropIn {
			if b.Contenders[i].Autoscaler.Provider, err = provider(); err != nil {
				return err
			}
		}
	}
	table, err := b.Run(ctx)
	fmt.Print(table)
	return err
}

func (o options) benchmark() (*bench.Benchmark, error) {
	if o.parallel < 1 {
		return nil, errors.New("-parallel must be at least 1")
	}
	b := &bench.Benchmark{Parallel: o.parallel, Progress: os.Stderr}
	pattern, err := regexp.Compile(o.run)
	if err != nil {
		return nil, fmt.Errorf("-run: %w", err)
	}
	var names []string
	b.Scenarios = slices.DeleteFunc(bench.Scenarios(), func(s bench.Scenario) bool {
		names = append(names, s.Name)
		return !pattern.MatchString(s.Name)
	})
	if len(b.Scenarios) == 0 {
		return nil, fmt.Errorf("-run matches none of %s", strings.Join(names, ", "))
	}
	for _, given := range []struct{ flag, path string }{{"upstream", o.upstream}, {"grpc", o.grpc}, {"intree", o.intree}} {
		if given.path == "" {
			continue
		}
		if _, err := exec.LookPath(given.path); err != nil {
			return nil, fmt.Errorf("-%s: %w", given.flag, err)
		}
		b.Contenders = append(b.Contenders, bench.Contender{Name: given.flag, Autoscaler: cluster.Autoscaler{Path: given.path}})
		if given.flag == "grpc" {
			b.Contenders = append(b.Contenders, bench.Contender{Name: "dropin", Autoscaler: cluster.Autoscaler{Path: given.path, DropIn: true}})
		}
	}
	if len(b.Contenders) == 0 {
		return nil, errors.New("name an autoscaler binary with -upstream, -grpc or -intree")
	}
	return b, nil
}
