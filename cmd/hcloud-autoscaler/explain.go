package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/hcloudautoscaler/hcloud-autoscaler/cmd/hcloud-autoscaler/internal/nodes"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/kube"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/status"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/explain"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

func newExplainCommand() *cobra.Command {
	var cluster clusterFlags
	cmd := &cobra.Command{
		Use:     "explain NAMESPACE/POD | node/NAME",
		Short:   "Explain why a pod is pending, or why a node has not been removed",
		Example: "  hcloud-autoscaler explain shop/web-6c9f7-x2x4k\n  hcloud-autoscaler explain node/web-3f9a1c2e",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			subject, err := parseSubject(args[0])
			if err != nil {
				return err
			}
			report, client, err := cluster.open(cmd)
			if err != nil {
				return err
			}
			lines, err := subject.explain(cmd.Context(), client, report)
			for _, line := range lines {
				fmt.Fprintln(cmd.OutOrStdout(), text.Printable(line))
			}
			return err
		},
	}
	cluster.add(cmd)
	return cmd
}

// subject is a pod or, without a namespace, a node.
type subject struct{ namespace, name string }

// parseSubject also takes pod/NAMESPACE/POD, for a namespace that is called node.
func parseSubject(arg string) (s subject, err error) {
	switch parts := strings.Split(arg, "/"); {
	case len(parts) == 1:
		s = subject{metav1.NamespaceDefault, arg}
	case len(parts) == 2 && parts[0] == "node" && parts[1] != "":
		return subject{name: parts[1]}, nil
	case len(parts) == 2:
		s = subject{parts[0], parts[1]}
	case len(parts) == 3 && parts[0] == "pod":
		s = subject{parts[1], parts[2]}
	}
	if len(validation.IsDNS1123Label(s.namespace))+len(validation.IsDNS1123Subdomain(s.name)) > 0 {
		return s, usageErrorf("%q is not of the form NAMESPACE/POD or node/NAME", arg)
	}
	return s, nil
}

func (s subject) explain(ctx context.Context, client rest.Interface, report status.Report) ([]string, error) {
	if s.namespace == "" {
		return explainNode(ctx, client, report, s.name)
	}
	pod, err := kube.ReadPod(ctx, client, s.namespace, s.name)
	if err != nil {
		return nil, err
	}
	return explain.Lines(*pod, report), nil
}

func explainNode(ctx context.Context, client rest.Interface, report status.Report, name string) ([]string, error) {
	node, err := nodes.Find(ctx, client, report, name)
	if err != nil {
		return nil, err
	}
	all, _, err := kube.List(ctx, client, kube.AllNodes, func(node *corev1.Node) *corev1.Node { return node })
	if err != nil {
		return nil, err
	}
	return explain.NodeLines(node, all, report), nil
}
