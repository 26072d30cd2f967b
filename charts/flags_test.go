package charts_test

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	hetzner "github.com/hcloudautoscaler/hcloud-autoscaler"
)

// argsOf returns the autoscaler's arguments, and those that the provider gets beside its own.
func argsOf(t *testing.T, autoscalerValues string) (autoscaler, shared []string) {
	t.Helper()
	pod := podOf(t, render(t, onePool+"autoscaler: "+autoscalerValues, withImage)).Spec
	return pod.Containers[0].Args, slices.DeleteFunc(pod.InitContainers[0].Args, func(arg string) bool {
		return strings.Contains(arg, "listen=") || strings.HasPrefix(arg, "--expander-cert-dir=")
	})
}

func TestProviderGetsEveryFlagThatBindsIt(t *testing.T) {
	set := flag.NewFlagSet("", flag.ContinueOnError)
	new(hetzner.AutoscalerFlags).Register(set)
	var given, want []string
	set.VisitAll(func(f *flag.Flag) {
		given = append(given, "--"+f.Name, "x")
		if _, isSwitch := f.Value.(interface{ IsBoolFlag() bool }); isSwitch {
			want = append(want, "--"+f.Name)
		} else {
			want = append(want, "--"+f.Name+"=x")
		}
	})
	_, shared := argsOf(t, `{scanInterval: "", extraArgs: [`+strings.Join(given, ", ")+"]}")
	assert.Equal(t, want, shared)
}

func TestSharedFlagsAreReadAsByTheAutoscaler(t *testing.T) {
	for values, want := range map[string]string{
		`{}`:                                "--scan-interval=2s",
		`{scanInterval: ""}`:                "",
		`{extraArgs: null}`:                 "--scan-interval=2s",
		`{extraArgs: [--scan-interval=1m]}`: "--scan-interval=2s --scan-interval=1m",
		`{scaleDownUnneededTime: 1h, scaleDownDelayAfterAdd: 0s}`:   "--scale-down-unneeded-time=1h --scan-interval=2s",
		`{extraArgs: [--scale_down_enabled=false, --v, "4"]}`:       "--scan-interval=2s --scale-down-enabled=false",
		`{extraArgs: [--max-nodes-total-x=1, "--cores-total=0:8"]}`: "--scan-interval=2s --cores-total=0:8",
	} {
		_, shared := argsOf(t, values)
		assert.Equal(t, want, strings.Join(shared, " "), values)
	}
}

func TestScaleDownTimersAreTheStockOnes(t *testing.T) {
	autoscaler, _ := argsOf(t, "{}")
	assert.NotContains(t, strings.Join(autoscaler, " "), "--scale-down-")
	for _, file := range []string{"drop-in.yaml", "compiled-in.yaml"} {
		assert.NotContains(t, string(read(t, manifests+file)), "--scale-down-", file)
	}
	autoscaler, _ = argsOf(t, "{scaleDownUnneededTime: 1h, scaleDownDelayAfterAdd: 0s}")
	assert.Subset(t, autoscaler, []string{"--scale-down-unneeded-time=1h", "--scale-down-delay-after-add=0s"})
}
