package cluster

import (
	"context"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// SetBudget lets so many pods of a workload be down at once.
func (c *Cluster) SetBudget(ctx context.Context, name string, mayBeDown int32) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	w := c.workloads[name]
	w.budget, err = c.Client.PolicyV1().PodDisruptionBudgets(metav1.NamespaceDefault).Create(ctx, &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: w.set.Spec.Selector, MaxUnavailable: new(intstr.FromInt32(mayBeDown))},
	}, metav1.CreateOptions{})
	return err
}

// syncBudgets plays the disruption controller. A pod counts as up once it has a Node.
func (c *Cluster) syncBudgets(ctx context.Context) error {
	for _, w := range c.workloads {
		if w.budget == nil {
			continue
		}
		allowed := w.budget.Spec.MaxUnavailable.IntVal
		for _, name := range w.pods {
			if pod := c.pod(name); pod == nil || pod.Spec.NodeName == "" {
				allowed = max(0, allowed-1)
			}
		}
		api := c.Client.PolicyV1().PodDisruptionBudgets(metav1.NamespaceDefault)
		budget, err := api.Get(ctx, w.budget.Name, metav1.GetOptions{}) // An eviction changes it too.
		if err == nil && (budget.Status.ObservedGeneration == 0 || budget.Status.DisruptionsAllowed != allowed) {
			budget.Status = policyv1.PodDisruptionBudgetStatus{ObservedGeneration: budget.Generation, DisruptionsAllowed: allowed}
			_, err = api.UpdateStatus(ctx, budget, metav1.UpdateOptions{})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
