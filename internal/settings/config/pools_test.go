package config

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
)

const layered = `
$schema: somewhere
x-common: &common {placementGroup: spread}
imagesForArch: {amd64: top, arm64: top-arm}
defaultSubnetIPRange: 10.0.1.0/24
reserved: {cpu: 100m, memory: 1Gi}
maxPods: 50
readyTimeout: 20
defaults:
  maxSize: 4
  serverType: CX33
  location: FSN1
  cloudInit: " shared\n"
  imagesForArch: {amd64: shared}
  labels: {a: shared, b: shared}
  serverLabels: {s: shared}
  taints: [a=b:NoSchedule]
  firewalls: shared
  reserved: {cpu: 200m}
  maxPods: 60
  autoscalingOptions: {scaleDownUnneededTime: 5m, scaleDownUtilizationThreshold: 40%}
nodeConfigs:
  plain:
  own:
    <<: *common
    minSize: 1
    cloudInit: own
    imagesForArch: {arm64: own-arm}
    labels: {b: own}
    serverLabels: {t: own, hcloud/node-group: own}
    taints: []
    firewalls: [x, "", x]
    subnetIPRange: 10.0.2.9/24
    reserved: {ephemeralStorage: 2Gi}
    maxPods: 70
    readyTimeout: 90s
    fallbacks: [{serverType: cx23}, {}, {serverType: CX23, location: fsn1}]
    autoscalingOptions: {scaleDownUnneededTime: 0}
`

func TestLayers(t *testing.T) {
	cfg := load(layered, vars{"HCLOUD_NETWORK": "net", "HCLOUD_READY_TIMEOUT": "1h"}, "2:9:cpx22:hel1:flag-only")
	require.Empty(t, cfg.Findings)
	require.Len(t, cfg.Pools, 3)
	flagOnly, own, plain := cfg.Pools[0], cfg.Pools[1], cfg.Pools[2]

	assert.Equal(t, "200m 1Gi 2Gi", fmt.Sprint(own.Reserved.Cpu(), own.Reserved.Memory(), own.Reserved.StorageEphemeral()))
	assert.Len(t, plain.Reserved, 2)
	for _, pool := range []*model.Pool{&own, &plain, &flagOnly} {
		assert.True(t, pool.PublicIPv4 && pool.PublicIPv6 && pool.KeepPaidHour)
		assert.Equal(t, model.Replace{FromFallback: true, MaxSurge: 1}, pool.Replace)
		pool.PublicIPv4, pool.PublicIPv6, pool.KeepPaidHour, pool.Replace = false, false, false, model.Replace{}
	}
	own.Reserved, plain.Reserved, flagOnly.Reserved = nil, nil, nil
	assert.Equal(t, model.Pool{
		Name: "own", MinSize: 1, MaxSize: 4, Tiers: []int{0, 1},
		Offerings: []model.Offering{newOffering("cx33", "fsn1"), newOffering("cx23", "fsn1")},
		UserData:  "own", Images: map[model.Arch]string{model.AMD64: "shared", model.ARM64: "own-arm"},
		Labels: map[string]string{"a": "shared", "b": "own"}, ServerLabels: map[string]string{"s": "shared", "t": "own"},
		Firewalls: []string{"x"}, PlacementGroup: "spread", Subnet: netip.MustParsePrefix("10.0.2.0/24"),
		MaxPods: 70, ReadyTimeout: 90 * time.Second,
		Autoscaling: model.Autoscaling{ScaleDownUtilizationThreshold: new(0.4), ScaleDownUnneededTime: new(time.Duration(0))},
	}, own)
	want := model.Pool{
		Name: "plain", MaxSize: 4, Offerings: []model.Offering{newOffering("cx33", "fsn1")}, Tiers: []int{0},
		UserData: " shared\n", Images: map[model.Arch]string{model.AMD64: "shared", model.ARM64: "top-arm"},
		Labels: map[string]string{"a": "shared", "b": "shared"}, ServerLabels: map[string]string{"s": "shared"},
		Taints:    []corev1.Taint{{Key: "a", Value: "b", Effect: corev1.TaintEffectNoSchedule}},
		Firewalls: []string{"shared"}, Subnet: netip.MustParsePrefix("10.0.1.0/24"),
		MaxPods: 60, ReadyTimeout: 20 * time.Minute,
		Autoscaling: model.Autoscaling{ScaleDownUtilizationThreshold: new(0.4), ScaleDownUnneededTime: new(5 * time.Minute)},
	}
	assert.Equal(t, want, plain)
	want.Name, want.MinSize, want.MaxSize, want.Offerings = "flag-only", 2, 9, []model.Offering{newOffering("cpx22", "hel1")}
	want.Tiers = []int{0, 1}[:len(want.Offerings)]
	assert.Equal(t, want, flagOnly)
}

func TestFlagWinsOverItsEntry(t *testing.T) {
	cfg := load(web("minSize: 5, maxSize: 9, serverType: cx53, location: hel1, fallbacks: [{serverType: cpx22}]"), nil, " 0 : 3:cx23:fsn1:web\r")
	require.Len(t, cfg.Findings, 1)
	assert.Contains(t, cfg.Findings[0].Message, "ignores the config's location, maxSize, minSize, serverType")
	require.Len(t, cfg.Pools, 1)
	assert.Equal(t, [2]int{0, 3}, [2]int{cfg.Pools[0].MinSize, cfg.Pools[0].MaxSize})
	assert.Equal(t, []model.Offering{newOffering("cx23", "fsn1"), newOffering("cpx22", "fsn1")}, cfg.Pools[0].Offerings)
}

func TestRepeatedKeysReadAsInEncodingJSON(t *testing.T) {
	cfg := load(`{"imagesForArch": {"amd64": "a", "arm64": "b"}, "imagesForArch": {"amd64": "c"}, "nodeConfigs": {
		"web": {"labels": [1], "placementGroup": "lost"},
		"web": {"labels": {"a": "1"}, "labels": {"b": "2"}, "cloudInit": "kept", "cloudInit": null,
			"taints": [{"key": "k", "effect": "NoExecute", "timeAdded": "2026-01-01T00:00:00Z"}]}}}`, nil, webFlag)
	for _, f := range cfg.Findings {
		assert.Contains(t, f.Message, "more than once")
	}
	pool := cfg.Pools[0]
	assert.Equal(t, map[model.Arch]string{model.AMD64: "c", model.ARM64: "b"}, pool.Images)
	assert.Equal(t, map[string]string{"a": "1", "b": "2"}, pool.Labels)
	assert.Equal(t, "kept", string(pool.UserData))
	assert.Empty(t, pool.PlacementGroup)
	assert.Equal(t, []corev1.Taint{{Key: "k", Effect: corev1.TaintEffectNoExecute}}, pool.Taints)
}

func TestFallbackErrors(t *testing.T) {
	for want, cfg := range map[string]*model.Config{
		"sin is in the network zone ap-southeast": load(web("fallbacks: [{location: sin}]"), vars{"HCLOUD_NETWORK": "net"}, webFlag),
		"no image for arm64":                      load("defaults: {imagesForArch: {amd64: a}, fallbacks: [{serverType: cax11}]}", nil, webFlag),
	} {
		require.NotEmpty(t, cfg.Findings)
		assert.Equal(t, model.Error, cfg.Findings[0].Severity)
		assert.Equal(t, "web", cfg.Findings[0].Pool)
		assert.Contains(t, cfg.Findings[0].Message, want)
	}
}

func TestPoolNames(t *testing.T) {
	named := func(name string) *model.Config { return load(images+"defaults: {}", nil, "0:1:cx23:fsn1:"+name) }
	for length, digits := range map[int]int{1: 16, 46: 16, 47: 15, 57: 5, 58: 4} {
		cfg := named(strings.Repeat("A", length))
		assert.Empty(t, cfg.Findings)
		assert.Equal(t, digits, cfg.Pools[0].SuffixLength())
	}
	assert.Empty(t, named("Prod.example_1").Findings)
	assert.Contains(t, named(strings.Repeat("a", 61)).Findings[0].Message, "only 16 server names")

	for name, listed := range map[string]int{"a b": 0, "-a": 0, "a:b": 0, "a,b=c": 0, strings.Repeat("a", 64): 0} {
		cfg := named(name)
		require.Len(t, cfg.Findings, 1, name)
		assert.Equal(t, model.Error, cfg.Findings[0].Severity, name)
		assert.Len(t, cfg.Pools, listed, name)
	}
}

func TestDefaultsCannotMultiplyWithoutBound(t *testing.T) {
	withBadLabels := func(labels, pools int) *model.Config {
		numbered := func(format string, n int) string {
			var out strings.Builder
			for i := range n {
				fmt.Fprintf(&out, format, i)
			}
			return out.String()
		}
		return load(images+"defaults: {maxSize: 1, serverType: cx23, location: fsn1, serverLabels: {"+numbered("bad %d: x,", labels)+
			"}}\nnodeConfigs: {"+numbered("p%d: {},", pools)+"}", nil)
	}
	require.ErrorContains(t, Fatal(withBadLabels(1000, 51)), "more than 50000")

	cfg := withBadLabels(100, 100)
	assert.Less(t, len(cfg.Findings), manyFindings+100)
	closed := map[string]bool{}
	for _, f := range cfg.Findings {
		if f.Severity == model.Error {
			closed[f.Pool] = true
		}
	}
	assert.Len(t, closed, 100)
}

func TestWhatPoolsMultiplyIsLimitedInAll(t *testing.T) {
	withPools := func(pools int, template string) *model.Config {
		text := images + "defaults: {maxSize: 1, serverTypes: [cx23, cx33, cx43, cx53], locations: [fsn1, nbg1, hel1, ash, hil], cloudInitTemplate: " + template + "}\nnodeConfigs:\n"
		for i := range pools {
			text += fmt.Sprintf("  p%d: {}\n", i)
		}
		return load(text, nil)
	}
	assert.Len(t, withPools(500, "join").Pools, 500)
	require.ErrorContains(t, Fatal(withPools(501, "join")), "10020 pairs of type and location, and 10000 in all")
	require.ErrorContains(t, Fatal(withPools(500, strings.Repeat("x", 34000))), "more than 16 MiB in all")
	require.NoError(t, Fatal(withPools(400, "join"+strings.Repeat(" @@pool@@", 100))))
	require.ErrorContains(t, Fatal(withPools(500, "join"+strings.Repeat(" @@pool@@", 100))), "the placeholders of all pools come to more than 4 MiB")

	labels := ""
	for i := range 20 {
		labels += fmt.Sprintf("k%049d: v%049d, ", i, i)
	}
	require.NoError(t, Fatal(withPools(400, "join, labels: {"+labels+"}")))
	require.ErrorContains(t, Fatal(withPools(500, "join, labels: {"+labels+"}")), "labels and taints, counted for each pair of type and location, are more than 16 MiB")
	require.ErrorContains(t, Fatal(withPools(500, "join, schedule: ["+strings.Repeat("{minSize: 1}, ", 101)+"]")), "101 values for each of 500 pools")
}

func BenchmarkLoadHundredPools(b *testing.B) {
	var text strings.Builder
	text.WriteString(images + "defaults: {maxSize: 1, serverType: cx23, location: fsn1}\nnodeConfigs:\n")
	for i := range 100 {
		fmt.Fprintf(&text, "  pool%d: {labels: {n: %[1]d}, cloudInit: \"#!/bin/sh\\njoin %[1]d\\n%s\"}\n", i, strings.Repeat(`# filler\n`, 2000))
	}
	for b.Loop() {
		require.Len(b, load(text.String(), nil).Pools, 100)
	}
}

func TestListsOfTypesAndLocations(t *testing.T) {
	load := func(pool string) *model.Config {
		env := map[string]string{EnvConfig: "imagesForArch: {amd64: x}\ndefaults: {maxSize: 1}\nnodeConfigs: {web: {" + pool + "}}", "HCLOUD_NETWORK": "n"}
		return Load(Source{Getenv: func(name string) string { return env[name] }})
	}
	pool := load("serverTypes: [CX33, cx43, cx33], locations: [fsn1, hel1]").Pools[0]
	assert.Equal(t, "[{cx33 fsn1} {cx33 hel1} {cx43 fsn1} {cx43 hel1}] [0 0 0 0]", fmt.Sprint(pool.Offerings, pool.Tiers))
	for keys, want := range map[string]string{
		"serverTypes: [cx33], serverType: cx23, location: fsn1": "takes the place of serverType",
		"serverType: cx23, locations: [fsn1], location: fsn1":   "takes the place of location",
		"serverTypes: [cx33, cax21], location: fsn1":            "no image for arm64",
		"serverType: cx23, locations: [fsn1, ash]":              "reaches only one zone",
	} {
		assert.Contains(t, load(keys).Findings.Join(func(f model.Finding) bool { return f.Severity == model.Error }), want)
	}
}
