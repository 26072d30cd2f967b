package cluster

import (
	"context"
	"fmt"
	"log"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/e2e/internal/realnode"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

// KubeletTemplate is a cloudInitTemplate for Config.RealKubelets.
const KubeletTemplate = `#!/bin/sh
kubelet --cloud-provider=external --node-labels=@@labels@@ --register-with-taints=@@taints@@ --system-reserved=@@reserved@@ --max-pods=@@maxPods@@
`

// Running shapes pods that run a command of busybox on a real kubelet.
func Running(command ...string) func(*corev1.PodTemplateSpec) {
	return func(pod *corev1.PodTemplateSpec) {
		container := &pod.Spec.Containers[0]
		container.Image, container.ImagePullPolicy = realnode.Image, corev1.PullNever
		container.Command = append([]string{"/busybox"}, command...)
	}
}

// RealNode returns what runs on a server, or nil if it has no real kubelet.
func (c *Cluster) RealNode(s sim.Server) *realnode.Node {
	c.mu.Lock()
	defer c.mu.Unlock()
	if m := c.members[s.ID]; m != nil {
		return m.real
	}
	return nil
}

// syncRealNode boots and halts a real node with its server, and plays the controllers for its Node.
func (c *Cluster) syncRealNode(ctx context.Context, m *member) error {
	switch {
	case m.real == nil && m.gone.IsZero():
		return c.boot(m)
	case m.real == nil:
		return nil
	case !m.gone.IsZero():
		if err := m.real.Halt(); err != nil {
			return err
		}
		return unlessNotFound(c.markUnreachable(ctx, m.server.Name))
	case m.written == nil:
		return unlessNotFound(c.initialiseRealNode(ctx, m))
	}
	return nil
}

func (c *Cluster) boot(m *member) error {
	s := m.server
	flags, err := realnode.KubeletFlags(s.UserData)
	if err != nil {
		return fmt.Errorf("boot %s: %w", s.Name, err)
	}
	m.real, err = realnode.Start(realnode.Spec{
		Name: s.Name, Memory: memoryOf(s), Disk: diskOf(s), Flags: flags,
		APIServer: strings.TrimPrefix(c.Config.Host, "https://"), Kubeconfig: c.Kubeconfig, Log: c.path(s.Name + ".log"),
	})
	return err
}

func (c *Cluster) initialiseRealNode(ctx context.Context, m *member) error {
	registered := &corev1.Node{Spec: corev1.NodeSpec{Taints: []corev1.Taint{Uninitialized}}}
	next := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: m.server.Name, Labels: map[string]string{}}}
	initialise(next, m.server)
	if err := c.updateNode(ctx, registered, next); err != nil {
		return err
	}
	m.written = next
	return nil
}

func (c *Cluster) markUnreachable(ctx context.Context, name string) error {
	api := c.Client.CoreV1().Nodes()
	node, err := api.Get(ctx, name, metav1.GetOptions{})
	taint := corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoSchedule}
	if err != nil || hasTaint(node.Spec.Taints, taint) {
		return err
	}
	for i := range node.Status.Conditions {
		node.Status.Conditions[i].Status, node.Status.Conditions[i].LastTransitionTime = corev1.ConditionUnknown, metav1.Now()
	}
	if node, err = api.UpdateStatus(ctx, node, metav1.UpdateOptions{}); err != nil {
		return err
	}
	node.Spec.Taints = append(node.Spec.Taints, taint)
	_, err = api.Update(ctx, node, metav1.UpdateOptions{})
	return err
}

func (c *Cluster) crashedNodes() (n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, m := range c.members {
		if m.real != nil && m.gone.IsZero() && m.real.Stopped() {
			n++
		}
	}
	return n
}

func (c *Cluster) haltRealNodes() {
	for _, m := range c.members {
		if m.real == nil {
			continue
		}
		if err := m.real.Halt(); err != nil {
			log.Printf("halt %s: %v", m.server.Name, err)
		}
	}
}

func unlessNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
