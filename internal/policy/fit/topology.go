package fit

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// repelled judges required anti-affinity against the other pods of the new node.
// A rule for a wider domain holds after the move if the pod stays in its domain.
func (m Move) repelled(pod *corev1.Pod, others []*corev1.Pod) string {
	for _, term := range antiAffinity(pod) {
		if key := term.TopologyKey; key != corev1.LabelHostname && m.From.Labels[key] != m.To.Labels[key] {
			return "it has a required anti-affinity by " + key + ", in which the two nodes differ"
		}
	}
	for _, other := range others {
		if repels(pod, other) || repels(other, pod) {
			return "a required anti-affinity keeps it apart from " + Name(other)
		}
	}
	for _, node := range m.Cluster {
		for _, other := range node.Pods {
			enters := func(term corev1.PodAffinityTerm) bool {
				domain, has := node.Labels[term.TopologyKey]
				return has && domain == m.To.Labels[term.TopologyKey] && domain != m.From.Labels[term.TopologyKey] && matches(other, term, pod)
			}
			if slices.ContainsFunc(antiAffinity(other), enters) {
				return "a required anti-affinity of " + Name(other) + " keeps it out of that zone"
			}
		}
	}
	return ""
}

func repels(pod, other *corev1.Pod) bool {
	return slices.ContainsFunc(antiAffinity(pod), func(term corev1.PodAffinityTerm) bool { return matches(pod, term, other) })
}

// matches reports whether a term of one pod names another. It takes a selector of namespaces to match them all, since their labels are not read.
func matches(pod *corev1.Pod, term corev1.PodAffinityTerm, other *corev1.Pod) bool {
	inNamespace := term.NamespaceSelector != nil || slices.Contains(term.Namespaces, other.Namespace) ||
		(len(term.Namespaces) == 0 && pod.Namespace == other.Namespace)
	selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
	return inNamespace && (err != nil || selector.Matches(labels.Set(other.Labels)))
}

// skewed judges the pod's hard topology spread constraints.
func (m Move) skewed(pod *corev1.Pod, others []*corev1.Pod) string {
	for _, c := range hardSpread(pod) {
		if _, has := m.To.Labels[c.TopologyKey]; !has {
			return "it is spread by the label " + c.TopologyKey + ", which that node lacks"
		}
		// By host name the emptiest domain is the old node, which ends with no pod.
		skew := countPeers(pod, c, others) + countPeers(pod, c, []*corev1.Pod{pod})
		if c.TopologyKey != corev1.LabelHostname {
			skew = m.zoneSkew(pod, c)
		}
		if skew > int(c.MaxSkew) {
			return fmt.Sprintf("its topology spread constraint by %s allows a skew of %d, and there it would be %d", c.TopologyKey, c.MaxSkew, skew)
		}
	}
	return ""
}

// zoneSkew is how far the new node's domain would be ahead of the emptiest once all pods have moved.
func (m Move) zoneSkew(pod *corev1.Pod, c corev1.TopologySpreadConstraint) int {
	from, to := m.From.Labels[c.TopologyKey], m.To.Labels[c.TopologyKey]
	counts := map[string]int{to: countPeers(pod, c, m.Pods)}
	for _, node := range m.Cluster {
		if !isDomain(node.Node, pod, c) {
			continue
		}
		staying := slices.DeleteFunc(slices.Clone(node.Pods), func(other *corev1.Pod) bool {
			return other.DeletionTimestamp != nil || slices.ContainsFunc(m.Pods, func(moving *corev1.Pod) bool { return moving.UID == other.UID })
		})
		counts[node.Labels[c.TopologyKey]] += countPeers(pod, c, staying)
	}
	ahead := counts[to]
	if from == to { // The scheduler finds the emptiest domain while the pod is gone from its own.
		counts[to] -= countPeers(pod, c, []*corev1.Pod{pod})
	}
	if c.MinDomains != nil && len(counts) < int(*c.MinDomains) {
		return ahead
	}
	return ahead - slices.Min(slices.Collect(maps.Values(counts)))
}

// isDomain reports whether the scheduler counts the node for this constraint.
func isDomain(node *corev1.Node, pod *corev1.Pod, c corev1.TopologySpreadConstraint) bool {
	for _, other := range hardSpread(pod) {
		if _, has := node.Labels[other.TopologyKey]; !has {
			return false
		}
	}
	if _, keptOff := untolerated(pod, node); keptOff && c.NodeTaintsPolicy != nil && *c.NodeTaintsPolicy == corev1.NodeInclusionPolicyHonor {
		return false
	}
	return (c.NodeAffinityPolicy != nil && *c.NodeAffinityPolicy == corev1.NodeInclusionPolicyIgnore) || selects(pod, node)
}

// countPeers counts the pods that the constraint spreads together with this one.
func countPeers(pod *corev1.Pod, c corev1.TopologySpreadConstraint, pods []*corev1.Pod) (n int) {
	selector, err := metav1.LabelSelectorAsSelector(c.LabelSelector)
	if err != nil {
		selector = labels.Everything()
	}
	for _, other := range pods {
		differs := func(key string) bool { return pod.Labels[key] != "" && pod.Labels[key] != other.Labels[key] }
		if other.Namespace == pod.Namespace && selector.Matches(labels.Set(other.Labels)) && !slices.ContainsFunc(c.MatchLabelKeys, differs) {
			n++
		}
	}
	return n
}

// BearsOn reports whether a pod on another node can decide where one of the moving pods fits.
func BearsOn(other *corev1.Pod, moving []*corev1.Pod) bool {
	return slices.ContainsFunc(moving, func(pod *corev1.Pod) bool {
		return repels(other, pod) || slices.ContainsFunc(hardSpread(pod), func(c corev1.TopologySpreadConstraint) bool {
			return countPeers(pod, c, []*corev1.Pod{other}) > 0
		})
	})
}
