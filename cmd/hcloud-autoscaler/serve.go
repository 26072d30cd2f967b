package main

import (
	"flag"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
	"github.com/hcloudautoscaler/hcloud-autoscaler/cmd/hcloud-autoscaler/internal/serve"
)

func newServeCommand() *cobra.Command {
	var (
		opts      serve.Options
		verbosity uint8
		getenv    func(string) string
	)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve cluster-autoscaler over its external gRPC protocol",
		Long: "Serve cluster-autoscaler over its external gRPC protocol.\n\n" +
			"The token and the cluster config come from the HCLOUD_* variables.",
		Example: "  hcloud-autoscaler serve --nodes=0:10:cx23:fsn1:workers\n  hcloud-autoscaler serve --simulate",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := opts.Validate(); err != nil {
				return usageError{err}
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			log := serve.ProcessLogger(verbosity)
			log.Info("Starting hcloud-autoscaler", "version", buildVersion())
			return serve.Run(ctx, opts, getenv, log)
		},
	}
	getenv = addVariableFlags(cmd)
	opts.AutoscalerFlags = addAutoscalerFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&opts.Listen, "listen", serve.DefaultListen, "gRPC `address`; one that is not a loopback address requires mutual TLS")
	flags.StringVar(&opts.HTTPListen, "http-listen", serve.DefaultHTTPListen, "`address` of /healthz, /readyz, /status and /metrics")
	flags.StringArrayVar(&opts.Nodes, "nodes", nil, "a pool, as `min:max:type:location:name`; repeat for more")
	flags.StringVar(&opts.TLS.Cert, "tls-cert", "", "PEM `file` of the server's certificate")
	flags.StringVar(&opts.TLS.Key, "tls-key", "", "PEM `file` of the server's key")
	flags.StringVar(&opts.TLS.ClientCA, "tls-client-ca", "", "PEM `file` of the authorities that sign client certificates")
	flags.StringVar(&opts.ExpanderCertDir, "expander-cert-dir", "", "serve the gRPC expander, and keep its certificate in this `folder` as tls.crt")
	flags.StringVar(&opts.ExpanderListen, "expander-listen", serve.DefaultExpanderListen, "`address` of the expander")
	flags.StringVar(&opts.Kubeconfig, "kubeconfig", "", "kubeconfig `file` (default $KUBECONFIG, then the pod's service account, then no access)")
	flags.BoolVar(&opts.Simulate, "simulate", false, "use a simulated Hetzner Cloud; needs no token")
	flags.Uint8VarP(&verbosity, "v", "v", 0, "log `level`")
	return cmd
}

// addAutoscalerFlags lists the flags in the help text, under one explanation for all.
func addAutoscalerFlags(cmd *cobra.Command) *hetzner.AutoscalerFlags {
	values, set := hetzner.StockAutoscalerFlags(), flag.NewFlagSet("", flag.ContinueOnError)
	values.Register(set)
	cmd.Long += "\n\nThe provider removes and replaces nodes under the autoscaler's rules. If you give\n" +
		"the autoscaler one of these flags, give it to serve too, with the same value:"
	set.VisitAll(func(f *flag.Flag) {
		cmd.Flags().AddGoFlag(f)
		cmd.Flags().Lookup(f.Name).Hidden = true
		cmd.Long += "\n  --" + f.Name
	})
	return &values
}
