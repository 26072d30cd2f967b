package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	configFile = "cluster-config.json"
	// poolLabel is on every pool's Nodes and template, for pods to select.
	poolLabel = "example.com/pool"
)

// Offering is a server type in a location. The defaults are cx23 and fsn1.
type Offering struct {
	ServerType string `json:"serverType,omitempty"`
	Location   string `json:"location,omitempty"`
}

// Pool is a pool, by default with a minimum of zero.
type Pool struct {
	Name string
	Offering
	// Max is 50 by default.
	Max      int
	UserData string
	// Tainted keeps away all pods but those deployed to this pool.
	Tainted bool
	// InFile describes the pool in the config file alone, without --nodes.
	InFile bool

	// KeepPaidHour is off unless a test is about it, so that idle nodes go in seconds.
	KeepPaidHour bool
	Fallbacks    []Offering
	ReadyTimeout string
	// More holds further keys of its entry, which replace those above.
	More Keys
}

// Keys is a part of the cluster config.
type Keys map[string]any

func (p Pool) withDefaults() Pool {
	p.ServerType, p.Location = cmp.Or(p.ServerType, "cx23"), cmp.Or(p.Location, "fsn1")
	p.Max, p.UserData = cmp.Or(p.Max, 50), cmp.Or(p.UserData, "#!/bin/sh\njoin "+poolLabel+"\n")
	return p
}

func (p Pool) taints() []corev1.Taint {
	if !p.Tainted {
		return nil
	}
	return []corev1.Taint{{Key: poolLabel, Value: p.Name, Effect: corev1.TaintEffectNoSchedule}}
}

// SetPools replaces the config file in one step.
func (c *Cluster) SetPools(pools []Pool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cfg.Pools = nil
	file := struct {
		Images map[string]string `json:"imagesForArch"`
		Pools  map[string]Keys   `json:"nodeConfigs"`
	}{map[string]string{"amd64": "ubuntu-24.04", "arm64": "ubuntu-24.04"}, map[string]Keys{}}
	for _, p := range pools {
		p = p.withDefaults()
		c.cfg.Pools = append(c.cfg.Pools, p)
		entry := Keys{"cloudInit": p.UserData, "labels": Keys{poolLabel: p.Name}, "taints": p.taints(), "keepPaidHour": p.KeepPaidHour}
		if p.Fallbacks != nil {
			entry["fallbacks"] = p.Fallbacks
		}
		if p.ReadyTimeout != "" {
			entry["readyTimeout"] = p.ReadyTimeout
		}
		if p.InFile {
			entry["serverType"], entry["location"], entry["maxSize"] = p.ServerType, p.Location, p.Max
		}
		maps.Copy(entry, p.More)
		file.Pools[p.Name] = entry
	}
	text, err := json.Marshal(file)
	if err != nil {
		return err
	}
	next := c.path(configFile + ".next")
	if err := os.WriteFile(next, text, 0o600); err != nil {
		return err
	}
	return os.Rename(next, c.path(configFile))
}

func nodesFlags(pools []Pool) (flags []string) {
	for _, p := range pools {
		if !p.InFile {
			flags = append(flags, fmt.Sprintf("--nodes=0:%d:%s:%s:%s", p.Max, p.ServerType, p.Location, p.Name))
		}
	}
	return flags
}

func (c *Cluster) rankPools(ctx context.Context) error {
	var priorities string
	for i, p := range c.cfg.Pools {
		priorities += fmt.Sprintf("%d: ['^%s$']\n", len(c.cfg.Pools)-i, regexp.QuoteMeta(p.Name))
	}
	_, err := c.Client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Create(ctx, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: "cluster-autoscaler-priority-expander"},
		Data:       map[string]string{"priorities": priorities},
	}, metav1.CreateOptions{})
	return err
}
