package harness

import (
	"cmp"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// allWorkloads marks a budget that selects every pod of the default namespace.
const allWorkloads = ""

// evictionRequest is an eviction that the API has granted.
type evictionRequest struct {
	uid  types.UID
	by   Evictor
	time time.Time
}

// SetBudget puts all pods under one disruption budget that lets so many be unavailable.
func (k *Kubernetes) SetBudget(maxUnavailable int32) {
	k.SetWorkloadBudget(allWorkloads, maxUnavailable)
}

// SetWorkloadBudget is SetBudget for the pods of one workload.
func (k *Kubernetes) SetWorkloadBudget(workload string, maxUnavailable int32) {
	defer k.lock().Unlock()
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: cmp.Or(workload, "budget")},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}, MaxUnavailable: new(intstr.FromInt32(maxUnavailable))},
	}
	if workload != allWorkloads {
		budget.Spec.Selector = workloadSelector(workload)
	}
	budget.Status = k.budgetStatus(budget)
	k.put(budgets, budget)
}

func covers(budget *policyv1.PodDisruptionBudget, workload string) bool {
	selected := budget.Spec.Selector.MatchLabels[workloadLabel]
	return selected == allWorkloads || selected == workload
}

func (k *Kubernetes) budgetStatus(budget *policyv1.PodDisruptionBudget) (status policyv1.PodDisruptionBudgetStatus) {
	for workload, n := range k.replicas {
		if covers(budget, workload) {
			status.ExpectedPods += n
		}
	}
	for _, o := range k.tables[pods].objects {
		if pod := o.(*corev1.Pod); pod.Namespace == budget.Namespace && covers(budget, pod.Labels[workloadLabel]) && healthy(pod) {
			status.CurrentHealthy++
		}
	}
	status.DesiredHealthy = max(0, status.ExpectedPods-budget.Spec.MaxUnavailable.IntVal)
	status.DisruptionsAllowed = max(0, status.CurrentHealthy-status.DesiredHealthy)
	return status
}

func healthy(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// updateBudgets is the disruption controller. It returns the budgets.
func (k *Kubernetes) updateBudgets() (all []*policyv1.PodDisruptionBudget) {
	stored := k.tables[budgets].objects
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		budget := stored[name].(*policyv1.PodDisruptionBudget)
		if status := k.budgetStatus(budget); !reflect.DeepEqual(status, budget.Status) {
			budget = budget.DeepCopy()
			budget.Status = status
			k.put(budgets, budget)
		}
		all = append(all, budget)
	}
	return all
}

func (k *Kubernetes) currentBudgets() []*policyv1.PodDisruptionBudget {
	defer k.lock().Unlock()
	return k.updateBudgets()
}

func (k *Kubernetes) scale(workload string, by int32) {
	defer k.lock().Unlock()
	k.replicas[workload] += by
}

// evict begins a pod's deletion if its budget allows that.
func (k *Kubernetes) evict(pod *corev1.Pod, by Evictor) error {
	if pod.DeletionTimestamp != nil {
		return nil
	}
	if pod.Status.Phase != corev1.PodPending {
		if err := k.checkBudgets(pod); err != nil {
			return err
		}
	}
	pod = pod.DeepCopy()
	markDeleted(pod)
	k.put(pods, pod)
	k.evictions = append(k.evictions, evictionRequest{pod.UID, by, time.Now()})
	k.updateBudgets()
	return nil
}

// checkBudgets lets a pod that is not Ready go for free, but only while its workload is healthy enough.
func (k *Kubernetes) checkBudgets(pod *corev1.Pod) error {
	covering := slices.DeleteFunc(k.updateBudgets(), func(b *policyv1.PodDisruptionBudget) bool {
		return b.Namespace != pod.Namespace || !covers(b, pod.Labels[workloadLabel])
	})
	if len(covering) == 0 {
		return nil
	}
	if len(covering) > 1 {
		return apierrors.NewInternalError(errors.New("several disruption budgets select the pod"))
	}
	status := covering[0].Status
	if status.DisruptionsAllowed > 0 || (!healthy(pod) && status.CurrentHealthy >= status.DesiredHealthy) {
		return nil
	}
	refusal := apierrors.NewTooManyRequests("the pod's disruption budget is spent", 0)
	refusal.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: policyv1.DisruptionBudgetCause, Message: "the budget is " + covering[0].Name}}
	return refusal
}

// evictForAutoscaler reports whether the pod is on its way out.
func (k *Kubernetes) evictForAutoscaler(name string) bool {
	defer k.lock().Unlock()
	pod, exists := k.tables[pods].objects[name].(*corev1.Pod)
	return !exists || k.evict(pod, ByAutoscaler) == nil
}

func (k *Kubernetes) takeEvictions() (granted []evictionRequest) {
	defer k.lock().Unlock()
	granted, k.evictions = k.evictions, nil
	return granted
}

// markDeleted dates the deletion to the end of the pod's grace period.
func markDeleted(pod *corev1.Pod) {
	grace := pod.Spec.TerminationGracePeriodSeconds
	pod.DeletionGracePeriodSeconds = grace
	pod.DeletionTimestamp = new(metav1.NewTime(time.Now().Add(time.Duration(*grace) * time.Second)))
}
