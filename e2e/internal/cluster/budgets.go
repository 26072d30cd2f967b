package cluster

import (
	"context"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// SetBudget lets so many pods of a workload be down at once. It needs RunsPods.
func (c *Cluster) SetBudget(ctx context.Context, name string, mayBeDown int32) error {
	_, err := c.Client.PolicyV1().PodDisruptionBudgets(metav1.NamespaceDefault).Create(ctx, &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: replicaSet(setName(name)).Spec.Selector, MaxUnavailable: new(intstr.FromInt32(mayBeDown))},
	}, metav1.CreateOptions{})
	return err
}
