package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/hcloudautoscaler/hcloud-autoscaler/cmd/hcloud-autoscaler/internal/serve"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/check"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/document"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/trial"
)

type tryFlags struct {
	trial.Options
	settings              check.Options
	kubeconfig, namespace string
	confirmed, simulate   bool
}

func newTryCommand() *cobra.Command {
	var f tryFlags
	cmd := &cobra.Command{
		Use:   "try POOL [FILE]",
		Short: "Boot one server of a pool, see whether it joins, and delete it",
		Long: `Buy one server as the provider would, from a cluster config or Helm values. The
command shows the price and asks first. It then shows each step until the Node is
Ready, compares the Node with the pool's settings, and deletes the server, even
after Ctrl-C. It needs a token and a kubeconfig, but no running provider.

It exits with 0 only if the node is usable.`,
		Example: "  hcloud-autoscaler try workers values.yaml --ssh",
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.Pool, f.Out = args[0], cmd.OutOrStdout(); len(args) > 1 {
				if f.settings.File = args[1]; f.settings.File == "" {
					return usageErrorf("FILE is empty")
				}
			}
			return f.run(cmd)
		},
	}
	f.settings.Source.Getenv = addVariableFlags(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&f.settings.Source.Nodes, "nodes", nil, "a pool, as `min:max:type:location:name`; repeat it for each pool")
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", kubeconfigUsage)
	flags.StringVarP(&f.namespace, "namespace", "n", "kube-system", "the `namespace` of the userDataSecret that Helm values name")
	flags.StringVar(&f.Offering.ServerType, "type", "", "use this server `type`, which must be one of the pool's")
	flags.StringVar(&f.Offering.Location, "location", "", "use this `location`, which must be one of the pool's")
	flags.DurationVar(&f.Timeout, "timeout", 0, "how long the Node may take to be Ready (default the pool's readyTimeout, from the launch's last progress)")
	flags.BoolVar(&f.SSH, "ssh", false, "after a failure, show the logs of cloud-init and the kubelet")
	flags.BoolVar(&f.Keep, "keep", false, "keep the server afterwards; it is billed until you delete it")
	flags.BoolVar(&f.confirmed, "yes", false, "buy the server without asking for confirmation")
	flags.BoolVar(&f.simulate, "simulate", false, "use a simulated project and cluster")
	for _, realOnly := range []string{"ssh", "keep", "kubeconfig"} {
		cmd.MarkFlagsMutuallyExclusive("simulate", realOnly)
	}
	return cmd
}

func (f *tryFlags) run(cmd *cobra.Command) error {
	for _, name := range []string{"kubeconfig", "namespace", "type", "location"} {
		if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" { // An unset variable in a script must not change what is bought.
			return usageErrorf("--%s is empty", name)
		}
	}
	if cmd.Flag("timeout").Changed && f.Timeout <= 0 {
		return usageErrorf("--timeout must be positive")
	}
	if err := f.open(); err != nil {
		return err
	}
	t, err := trial.Prepare(cmd.Context(), f.Options)
	if err != nil {
		return err
	}
	if !f.confirmed && !f.simulate && !askConsent(cmd) {
		return errors.New("nothing was bought; answer y, or pass --yes")
	}
	if err = t.Run(interruptions(cmd.Context())); errors.Is(err, trial.ErrFailed) {
		return errReported
	}
	return err
}

// open reads the configuration, and finds the ways to Hetzner and to the cluster.
func (f *tryFlags) open() (err error) {
	if src := f.settings.Source; f.simulate {
		if f.settings.File != "" { // Or the sample pools would be added.
			src.Getenv = config.Flags{config.EnvConfigFile: f.settings.File}.Over(src.Getenv)
		}
		f.settings.Source = serve.SimulatedSource(src)
	}
	var values document.Value
	if f.Config, values = check.Load(f.settings); values.Kind != document.Null {
		f.Values = &trial.Values{Namespace: f.namespace, UserDataSecret: values.Get("userDataSecret").Text}
	}
	if err := config.Fatal(f.Config); err != nil {
		return err
	}
	if f.simulate {
		cloud := sim.New(sim.Options{BootTime: 3 * time.Second})
		return errors.Join(serve.Furnish(cloud, f.Config), f.Simulate(cloud))
	}
	if f.Cluster, err = serve.UserCoreV1(f.kubeconfig); err != nil {
		return fmt.Errorf("reach Kubernetes: %w\nPass --kubeconfig, or --simulate", err)
	}
	return nil
}

func askConsent(cmd *cobra.Command) bool {
	fmt.Fprint(cmd.ErrOrStderr(), "Buy it? [y/N] ")
	line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // No answer is a no.
	answer := strings.ToLower(strings.TrimSpace(line))
	return answer == "y" || answer == "yes"
}

// interruptions returns contexts that end at the first signal and at the second. No signal that can
// be caught ends the process, and no closed pipe does, since the server must still be deleted.
func interruptions(ctx context.Context) (first, second context.Context) {
	signal.Ignore(syscall.SIGPIPE)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	second, hurry := context.WithCancel(ctx)
	first, stop := context.WithCancel(second)
	go func() {
		<-signals
		stop()
		<-signals
		hurry()
	}()
	return first, second
}
