package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/hcloudautoscaler/hcloud-autoscaler/cmd/hcloud-autoscaler/internal/serve"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/explain"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

func newExplainCommand() *cobra.Command {
	var address, kubeconfig string
	cmd := &cobra.Command{
		Use:     "explain NAMESPACE/POD",
		Short:   "Say for each pool why a pod has no node",
		Example: "  hcloud-autoscaler explain shop/web-6c9f7-x2x4k",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			namespace, name, found := strings.Cut(args[0], "/")
			if !found {
				namespace, name = metav1.NamespaceDefault, namespace
			}
			if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
				return usageErrorf("%q is not of the form NAMESPACE/POD", args[0])
			}
			document, err := fetchStatus(cmd, address)
			if err != nil {
				return err
			}
			if !document.Report.Active {
				return errors.New("this provider is on standby, since no autoscaler is using it" + document.Report.WhoLeads())
			}
			client, err := serve.UserCoreV1(kubeconfig)
			if err != nil {
				return fmt.Errorf("reach Kubernetes: %w", err)
			}
			pod, err := kube.ReadPod(cmd.Context(), client, namespace, name)
			if err != nil {
				return err
			}
			for _, line := range explain.Lines(*pod, document.Report) {
				fmt.Fprintln(cmd.OutOrStdout(), text.Printable(line))
			}
			return nil
		},
	}
	addAddressFlag(cmd, &address)
	cmd.Flags().StringVar(&kubeconfig, "kubeconfig", "", kubeconfigUsage)
	return cmd
}
