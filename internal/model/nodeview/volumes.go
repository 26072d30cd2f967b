package nodeview

import "slices"

// Volume is a PersistentVolume, with the Nodes on whose disks it may hold data.
type Volume struct {
	Name  string
	Nodes []string
}

// LocalVolumes tells which Nodes hold the data of a PersistentVolume.
type LocalVolumes struct {
	nodesOf map[string][]string
	// onNode holds the names of each Node's volumes, oldest first.
	onNode map[string][]string
}

// NewLocalVolumes indexes a list of volumes.
func NewLocalVolumes(volumes []Volume) *LocalVolumes {
	v := &LocalVolumes{nodesOf: map[string][]string{}, onNode: map[string][]string{}}
	for _, volume := range volumes {
		v.Put(volume)
	}
	return v
}

// Put records a new or changed volume. One without Nodes is forgotten.
func (v *LocalVolumes) Put(volume Volume) {
	for _, node := range v.nodesOf[volume.Name] {
		v.onNode[node] = slices.DeleteFunc(v.onNode[node], func(name string) bool { return name == volume.Name })
		if len(v.onNode[node]) == 0 {
			delete(v.onNode, node)
		}
	}
	delete(v.nodesOf, volume.Name)
	for _, node := range volume.Nodes {
		v.nodesOf[volume.Name] = volume.Nodes
		v.onNode[node] = append(v.onNode[node], volume.Name)
	}
}

// On names a volume on the Node, or is empty. The receiver may be nil.
func (v *LocalVolumes) On(node string) string {
	if v == nil || len(v.onNode[node]) == 0 {
		return ""
	}
	return v.onNode[node][0]
}
