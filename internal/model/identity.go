package model

import (
	"cmp"
	"regexp"
)

// Identity tells a cluster's servers from those of its neighbours. Either part may be unknown.
type Identity struct {
	// Name is HCLOUD_CLUSTER_NAME.
	Name string
	// UID is that of the namespace kube-system.
	UID string
}

// String is the value of ClusterLabel.
func (id Identity) String() string { return cmp.Or(id.Name, id.UID) }

// Labels returns those that a new server carries.
func (id Identity) Labels() map[string]string {
	labels := map[string]string{}
	if id.String() != "" {
		labels[ClusterLabel] = id.String()
	}
	if id.Name != "" && id.UID != "" {
		labels[ClusterUIDLabel] = id.UID
	}
	return labels
}

// Match is what a server's labels say about its cluster.
type Match uint8

// The values of Match.
const (
	// Unlabelled names no cluster.
	Unlabelled Match = iota
	// SameName has the cluster's name, and either it or the cluster has no UID to compare.
	SameName
	// SameUID has the cluster's UID, which only a clone shares.
	SameUID
	// OtherUID is a neighbour's, or is left from before this cluster was rebuilt.
	OtherUID
	// OtherName is of a cluster that its user has given another name.
	OtherName
)

var uidPattern = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// Match compares a server's labels with the identity.
func (id Identity) Match(s *Server) Match {
	switch {
	case s.Cluster == "":
		return Unlabelled
	case s.Cluster == id.UID, id.UID != "" && s.ClusterUID == id.UID:
		return SameUID
	case s.Cluster == id.Name && (id.UID == "" || s.ClusterUID == ""):
		return SameName
	case s.Cluster == id.Name, uidPattern.MatchString(s.Cluster):
		return OtherUID
	}
	return OtherName
}
