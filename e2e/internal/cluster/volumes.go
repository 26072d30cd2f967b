package cluster

import (
	"context"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// detachTime is how long the CSI driver takes to detach a volume.
const detachTime = 10 * time.Second

// DeployWithVolume makes a StatefulSet of one pod, with a Hetzner volume in fsn1. It needs RunsPods.
func (c *Cluster) DeployWithVolume(ctx context.Context, name string) error {
	like := replicaSet(setName(name))
	source := corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: csiDriver, VolumeHandle: "1"}}
	volume := boundVolume("data-"+like.Name+"-0", source, csiLocationLabel, "fsn1")
	if _, err := c.Client.CoreV1().PersistentVolumes().Create(ctx, volume, metav1.CreateOptions{}); err != nil {
		return err
	}
	_, err := c.Client.AppsV1().StatefulSets(metav1.NamespaceDefault).Create(ctx, &appsv1.StatefulSet{
		ObjectMeta: like.ObjectMeta,
		Spec: appsv1.StatefulSetSpec{
			Selector: like.Spec.Selector, Template: like.Spec.Template,
			VolumeClaimTemplates: []corev1.PersistentVolumeClaim{claimOf("data", volume)},
		},
	}, metav1.CreateOptions{})
	return err
}

// AddLocalVolume puts a claimed volume on a node's disk, as k3s's local-path does. It needs RunsPods.
func (c *Cluster) AddLocalVolume(ctx context.Context, name, node string) error {
	volume := boundVolume(name, corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/data"}}, corev1.LabelHostname, node)
	if _, err := c.Client.CoreV1().PersistentVolumes().Create(ctx, volume, metav1.CreateOptions{}); err != nil {
		return err
	}
	_, err := c.Client.CoreV1().PersistentVolumeClaims(metav1.NamespaceDefault).Create(ctx, new(claimOf(name, volume)), metav1.CreateOptions{})
	return err
}

// boundVolume returns a volume for the claim of its own name, which only Nodes with one label can use.
func boundVolume(name string, source corev1.PersistentVolumeSource, key, value string) *corev1.PersistentVolume {
	return &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeSpec{
		PersistentVolumeSource: source,
		AccessModes:            []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Capacity:               corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("10Gi")},
		ClaimRef:               &corev1.ObjectReference{Namespace: metav1.NamespaceDefault, Name: name},
		NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{
			{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}}},
		}}},
	}}
}

func claimOf(name string, volume *corev1.PersistentVolume) corev1.PersistentVolumeClaim {
	return corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: volume.Spec.AccessModes, Resources: corev1.VolumeResourceRequirements{Requests: volume.Spec.Capacity},
	}}
}

// Attached names the Nodes that a volume is attached to, or is still being detached from.
func (c *Cluster) Attached() (nodes []string) {
	attachments, _ := c.attachments.List(labels.Everything()) // A cache does not fail.
	for _, a := range attachments {
		if a.Status.Attached {
			nodes = append(nodes, a.Spec.NodeName)
		}
	}
	return nodes
}

// syncAttachments plays the CSI driver, whose finalizer keeps an attachment until the volume is detached.
func (c *Cluster) syncAttachments(ctx context.Context) error {
	attachments, err := c.attachments.List(labels.Everything())
	for _, a := range attachments {
		err = errors.Join(err, c.syncAttachment(ctx, a.DeepCopy()))
	}
	return err
}

func (c *Cluster) syncAttachment(ctx context.Context, a *storagev1.VolumeAttachment) (err error) {
	api := c.Client.StorageV1().VolumeAttachments()
	switch {
	case a.DeletionTimestamp != nil:
		if c.detaching.age(a.UID) >= detachTime {
			a.Finalizers = nil
			_, err = api.Update(ctx, a, metav1.UpdateOptions{})
		}
	case len(a.Finalizers) == 0:
		a.Finalizers = []string{"external-attacher/csi-hetzner-cloud"}
		_, err = api.Update(ctx, a, metav1.UpdateOptions{})
	case !a.Status.Attached:
		a.Status.Attached = true
		_, err = api.UpdateStatus(ctx, a, metav1.UpdateOptions{})
	}
	return err
}
