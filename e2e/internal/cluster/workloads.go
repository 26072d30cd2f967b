package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AnyPool deploys pods that fit every untainted pool.
const AnyPool = ""

// workload is a ReplicaSet, which syncPods keeps at its size.
type workload struct {
	set      *appsv1.ReplicaSet
	replicas int
	pods     []string
	serial   int
}

// Deploy sets the number of pods for a pool, or for AnyPool. Each fills a node with two cores.
func (c *Cluster) Deploy(ctx context.Context, pool string, replicas int) error {
	return c.DeployAs(ctx, pool, replicas, func(pod *corev1.PodTemplateSpec) {
		if pool != AnyPool {
			pod.Spec.NodeSelector = map[string]string{poolLabel: pool}
			pod.Spec.Tolerations = []corev1.Toleration{{Key: poolLabel, Value: pool}}
		}
	})
}

// DeployAs sets the number of pods of a named workload. At the first call, shape may change their template.
func (c *Cluster) DeployAs(ctx context.Context, name string, replicas int, shape func(*corev1.PodTemplateSpec)) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	w := c.workloads[name]
	if w == nil {
		set := replicaSet(setName(name))
		shape(&set.Spec.Template)
		set, err := c.Client.AppsV1().ReplicaSets(metav1.NamespaceDefault).Create(ctx, set, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		w = &workload{set: set}
		c.workloads[name] = w
	}
	// The disruption controller reads from the ReplicaSet how many pods there should be.
	w.set.Spec.Replicas, w.set.ResourceVersion = new(int32(replicas)), "" //nolint:gosec // A test has few pods.
	if _, err := c.Client.AppsV1().ReplicaSets(metav1.NamespaceDefault).Update(ctx, w.set, metav1.UpdateOptions{}); err != nil {
		return err
	}
	w.replicas = replicas
	return c.syncPods(ctx)
}

// Placed counts the pods of a Deploy that have a Node.
func (c *Cluster) Placed(pool string) (n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w := c.workloads[pool]; w != nil {
		for _, name := range w.pods {
			if pod := c.pod(name); pod != nil && pod.Spec.NodeName != "" {
				n++
			}
		}
	}
	return n
}

// Disrupted counts the pods that were evicted or lost their server.
func (c *Cluster) Disrupted() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.disrupted
}

func (c *Cluster) pod(name string) *corev1.Pod {
	pod, _ := c.pods.Pods(metav1.NamespaceDefault).Get(name)
	return pod
}

// syncPods plays the ReplicaSet controller and the pod garbage collector. It
// also finishes evicted pods at once, unless runPods does that.
func (c *Cluster) syncPods(ctx context.Context) error {
	api := c.Client.CoreV1().Pods(metav1.NamespaceDefault)
	nodes := c.livingNodes()
	for _, w := range c.workloads {
		for i, name := range slices.Backward(w.pods) {
			pod := c.pod(name)
			lost := pod != nil && pod.Spec.NodeName != "" && (pod.DeletionTimestamp != nil || !nodes[pod.Spec.NodeName])
			if !lost && i < w.replicas {
				continue
			}
			if stopping := lost && pod.DeletionTimestamp != nil && c.cfg.RunsPods; !stopping {
				if err := api.Delete(ctx, name, *metav1.NewDeleteOptions(0)); unlessNotFound(err) != nil {
					return err
				}
			}
			w.pods = slices.Delete(w.pods, i, i+1)
			if lost {
				c.disrupted++
			}
		}
		for len(w.pods) < w.replicas {
			w.serial++
			pod := &corev1.Pod{ObjectMeta: w.set.Spec.Template.ObjectMeta, Spec: w.set.Spec.Template.Spec}
			pod.Name = fmt.Sprintf("%s-%d", w.set.Name, w.serial)
			pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(w.set, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))}
			if _, err := api.Create(ctx, pod, metav1.CreateOptions{}); err != nil {
				return err
			}
			w.pods = append(w.pods, pod.Name)
		}
	}
	return nil
}

func setName(workload string) string { return strings.TrimSuffix("work-"+workload, "-") }

func replicaSet(name string) *appsv1.ReplicaSet {
	spec := corev1.PodSpec{Containers: []corev1.Container{{
		Name: "work", Image: "never-pulled",
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
			corev1.ResourceCPU: resource.MustParse("1200m"), corev1.ResourceMemory: resource.MustParse("1Gi"),
		}},
	}}}
	labels := map[string]string{"app": name}
	return &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: appsv1.ReplicaSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: spec},
		},
	}
}

// Requesting shapes pods that ask for so many cores.
func Requesting(cpu string) func(*corev1.PodTemplateSpec) {
	return func(pod *corev1.PodTemplateSpec) {
		pod.Spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = resource.MustParse(cpu)
	}
}

// SpreadOverZones shapes pods that must be spread evenly over three zones.
func SpreadOverZones(pod *corev1.PodTemplateSpec) {
	pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
		MaxSkew: 1, MinDomains: new(int32(3)), TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule,
		LabelSelector: &metav1.LabelSelector{MatchLabels: pod.Labels},
	}}
}
