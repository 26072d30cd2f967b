// Package bench runs the same scenarios under several autoscalers, each in a cluster of its own.
package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/cluster"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// stagger gives a new cluster the CPU while its autoscaler starts and its pods
// arrive. On a busy machine a scan would see only some of them.
const stagger = 5 * time.Second

// Contender is one column of the table.
type Contender struct {
	Name       string
	Autoscaler cluster.Autoscaler
}

// Benchmark is one run of scenarios.
type Benchmark struct {
	Scenarios  []Scenario
	Contenders []Contender
	// Parallel is how many clusters run at once.
	Parallel int
	// Dir gets a directory of logs for each cell of the table.
	Dir string
	// Progress gets a line for each cell when it is ready.
	Progress io.Writer

	// starting lets clusters start one by one.
	starting sync.Mutex
}

// Run returns the table in Markdown. A scenario that could not be measured
// has "error" in its cell, and its cause in the error.
func (b *Benchmark) Run(ctx context.Context) (string, error) {
	var (
		mu    sync.Mutex
		cells = map[[2]string]string{}
		errs  []error
	)
	runAll := func(group *errgroup.Group, match func(Scenario) bool) {
		for _, s := range b.Scenarios {
			if !match(s) {
				continue
			}
			for _, c := range b.Contenders {
				group.Go(func() error {
					text, err := b.measure(ctx, s, c)
					mu.Lock()
					defer mu.Unlock()
					if err != nil {
						text, errs = "error", append(errs, fmt.Errorf("%s under %s: %w", s.Name, c.Name, err))
					}
					cells[[2]string{s.Name, c.Name}] = text
					fmt.Fprintf(b.Progress, "%s under %s: %s\n", s.Name, c.Name, text)
					return nil
				})
			}
		}
	}
	var alone, together errgroup.Group
	alone.SetLimit(1)
	runAll(&alone, func(s Scenario) bool { return s.alone })
	_ = alone.Wait()
	together.SetLimit(b.Parallel)
	runAll(&together, func(s Scenario) bool { return s.long })
	runAll(&together, func(s Scenario) bool { return !s.long && !s.alone })
	_ = together.Wait()

	table := b.row("Scenario", func(c Contender) string { return c.Name }) + b.row("---", func(Contender) string { return "---" })
	for _, s := range b.Scenarios {
		// A result has a row for each of its figures.
		for i, title := 0, fmt.Sprintf("%s (`%s`)", s.Title, s.Name); ; i, title = i+1, "" {
			var figures string
			row := b.row(title, func(c Contender) (figure string) {
				if all := strings.Split(cells[[2]string{s.Name, c.Name}], "; "); i < len(all) {
					figure = all[i]
				}
				figures += figure
				return figure
			})
			if figures == "" {
				break
			}
			table += row
		}
	}
	return table, errors.Join(errs...)
}

func (b *Benchmark) row(first string, cell func(Contender) string) string {
	cells := []string{first}
	for _, c := range b.Contenders {
		cells = append(cells, cell(c))
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

func (b *Benchmark) measure(ctx context.Context, s Scenario, contender Contender) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	dir := filepath.Join(b.Dir, s.Name+"."+contender.Name)
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	s.cluster.RateLimit = sim.OneBucket
	// The times are those of the autoscaler and its provider, without a node's own start and end.
	s.cluster.InstantNodes = true
	b.starting.Lock()
	c, err := cluster.Start(ctx, dir, s.cluster)
	time.AfterFunc(stagger, b.starting.Unlock)
	if err != nil {
		return "", err
	}
	defer c.Stop()

	t := &trial{Cluster: c, autoscaler: contender.Autoscaler}
	t.ctx, t.fail = context.WithCancelCause(ctx)
	defer t.fail(nil)
	text := s.run(t)
	return text, errors.Join(context.Cause(t.ctx), writeRequests(dir, c.Cloud.Requests()))
}

func writeRequests(dir string, requests []sim.Request) error {
	var log strings.Builder
	for _, r := range requests {
		fmt.Fprintf(&log, "%s %s %d %s id=%d name=%s %.100s\n", r.Time.Format("15:04:05.000"), r.Route, r.Status, r.Code, r.ID, r.Name, r.Query)
	}
	return os.WriteFile(filepath.Join(dir, "requests.log"), []byte(log.String()), 0o600)
}
