// Package livecheck tests the provider's assumptions about Hetzner's API by experiment,
// in an empty project. It buys servers, and deletes all that it has made.
package livecheck

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/api"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

const (
	// DefaultServers covers the 13 servers that the checks can need, and two failed launches.
	DefaultServers = 15
	// DefaultTimeout leaves room for a slow snapshot. The checks take six minutes on the simulator.
	DefaultTimeout = 30 * time.Minute
	// MaxTimeout leaves time to clean up before any server starts a second billed hour.
	MaxTimeout = 45 * time.Minute

	// checkTimeout keeps an action that hangs from using up the time of the other checks.
	checkTimeout = 10 * time.Minute
)

// Options bound a run.
type Options struct {
	// MaxServers counts every order that was not clearly refused.
	MaxServers int
	// Timeout ends the checks. Cleaning up has its own time.
	Timeout time.Duration
	// Log is told of each step. Unlike the report, it quotes Hetzner's messages, which may hold ids.
	Log io.Writer
}

// stopError is a reason that the checks themselves give for stopping. Its text is fit for the report.
type stopError string

func (e stopError) Error() string { return string(e) }

const (
	errServerCeiling stopError = "the limit of --max-servers was reached"
	errTimeCeiling   stopError = "the limit of --timeout was reached"
	errCheckTimeout  stopError = "the check took too long"
	errInterrupted   stopError = "the run was interrupted"
	errNoOffering    stopError = "no cheap server type is in stock"
	errNotClean      stopError = "an earlier check could not be cleaned up"
)

// Run does all checks, and cleans up even if ctx ends. An error means that it has made nothing.
func Run(ctx context.Context, client *api.Client, opts Options) (Report, error) {
	began := time.Now()
	ctx, cancel := context.WithTimeoutCause(ctx, opts.Timeout, errTimeCeiling)
	defer cancel()
	if err := requireEmpty(ctx, client); err != nil {
		return Report{}, err
	}
	offers, err := readOffers(ctx, client)
	if err != nil {
		return Report{}, err
	}

	r := &run{project: newProject(client, opts), offers: offers}
	var report Report
	for _, c := range checks {
		report.Results = append(report.Results, Result{Number: c.number, Assumption: c.assumption, Finding: r.do(ctx, c)})
	}
	report.Offerings, report.StockOuts = r.used, r.stockOuts
	report.Servers = r.ordered
	report.Took = time.Since(began)
	report.CleanUpError = r.cleanUpError
	return report, nil
}

func requireEmpty(ctx context.Context, client *api.Client) error {
	servers, err := api.Retry(ctx, func() ([]*hcloud.Server, error) { return client.Server.All(ctx) })
	if err != nil {
		return fmt.Errorf("list the project's servers: %w", err)
	}
	for _, s := range servers {
		if s.Labels[Label] == "" {
			return fmt.Errorf("the project has %s; the checks run only in a project with none", text.Count(len(servers), "server"))
		}
	}
	if len(servers) > 0 {
		return errors.New("the project has servers of another run; if that run has ended, delete them with --clean-up")
	}
	return nil
}

// run is the state that the checks share.
type run struct {
	*project
	offers

	used, stockOuts []string
	cleanUpError    error
}

// do runs one check, and repeats it on the next offering for as long as it meets a stock-out.
func (r *run) do(ctx context.Context, c check) Finding {
	if c.experiment == nil {
		return Finding{Untestable, c.instead}
	}
	for {
		switch {
		case ctx.Err() != nil:
			return Finding{Unfinished, describe(whyEnded(ctx))}
		case r.cleanUpError != nil:
			return Finding{Unfinished, describe(errNotClean)}
		case c.needsStock && len(r.inStock) == 0:
			return Finding{Unfinished, describe(errNoOffering)}
		}
		r.logf("Check %d: %s", c.number, c.assumption)
		finding, err := r.attempt(ctx, c)
		if err != nil {
			r.logf("  %v", err)
			finding = Finding{Unfinished, describe(err)}
		}
		if r.dirty {
			r.logf("  Cleaning up")
			r.cleanUpError = r.cleanUp(ctx)
		}
		if !c.needsStock {
			return finding
		}
		if api.Classify(err) != api.OutOfStock {
			r.noteUse(r.inStock[0])
			return finding
		}
		r.stockOuts = append(r.stockOuts, fmt.Sprintf("%s (%s)", r.inStock[0], describe(err)))
		r.inStock = r.inStock[1:]
	}
}

func (r *run) attempt(ctx context.Context, c check) (Finding, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, checkTimeout, errCheckTimeout)
	defer cancel()
	finding, err := c.experiment(r, ctx)
	if err != nil && ctx.Err() != nil {
		err = whyEnded(ctx)
	}
	return finding, err
}

func (r *run) noteUse(o offer) {
	if r.ordered > 0 && !slices.Contains(r.used, o.String()) {
		r.used = append(r.used, o.String())
	}
}

func whyEnded(ctx context.Context) stopError {
	if ceiling, ok := errors.AsType[stopError](context.Cause(ctx)); ok {
		return ceiling
	}
	return errInterrupted
}
