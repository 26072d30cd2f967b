package test

import (
	"strings"
	"testing"
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/harness"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

const (
	joinScript = "#!/bin/sh\n/opt/install\n/opt/join\n"
	goodFile   = `imagesForArch: {amd64: ubuntu-24.04}
defaults: {keepPaidHour: false}
nodeConfigs:
  jobs: {maxSize: 3, serverType: cx33, location: fsn1, cloudInit: "#!/bin/sh\n/opt/join"}
  web:
    serverType: cx23
    location: fsn1
    maxSize: 10
    minSize: 4
    cloudInit: |
      #!/bin/sh
      /opt/install
      /opt/join
    firewalls: [nodes]
`
)

func changed(from, to string) string { return strings.Replace(goodFile, from, to, 1) }

func cutBefore(text, mark string) string { return text[:strings.LastIndex(text, mark)] }

func TestBadReloadKeepsTheLastGoodSettings(t *testing.T) {
	for name, text := range map[string]string{
		"letter for a digit":  changed("minSize: 4", "minSize: 4O"),
		"misspelt key":        changed("minSize", "minSzie"),
		"misspelt firewalls":  changed("firewalls", "firewals"),
		"misspelt top key":    changed("nodeConfigs", "nodeConfig"),
		"entry is a list":     cutBefore(goodFile, "    serverType") + "    - minSize: 4\n",
		"deadlock":            changed("/opt/install", "cloud-init status --wait"),
		"cut before any pool": cutBefore(goodFile, "nodeConfigs"),
		"cut in a word":       cutBefore(goodFile, "oin"),
		"cut at a line's end": cutBefore(goodFile, "    firewalls"),
		"cut before minSize":  cutBefore(goodFile, "    minSize"),
		"edited and cut":      cutBefore(changed("maxSize: 10", "maxSize: 12"), "      /opt/join"),
	} {
		t.Run(name, func(t *testing.T) {
			harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
				firewall := w.Cloud.AddFirewall("nodes")
				w.Configure(goodFile)
				w.Start()
				a := harness.NewAutoscaler(w)
				a.Run(2 * time.Minute)

				w.Configure(text)
				a.Run(30 * time.Minute)
				w.NotEmpty(w.Status().ReloadError)
				w.InDelta(1, w.Metric("hcloud_autoscaler_config_reload_failed"), 0)
				w.Equal([]int{4, 10}, []int{w.Group("web").MinSize(), w.Group("web").MaxSize()})
				w.Empty(w.Cloud.Deletions())
				w.Grow("web", 1)
				w.Equal(joinScript, w.Cloud.Servers()[4].UserData)
				w.Equal([]int64{firewall}, w.Cloud.Servers()[4].Firewalls)

				w.Configure(changed("minSize: 4", "minSize: 1"))
				a.Run(time.Minute)
				w.Empty(w.Status().ReloadError)
				w.Len(w.Cloud.Servers(), 1)
			})
		})
	}
}

func TestBadEntryHoldsOnlyItsOwnPoolBack(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Cloud.AddFirewall("nodes")
		w.Configure(goodFile)
		w.Start()
		w.Configure(strings.Replace(changed("minSize: 4", "minSize: 4O"), "maxSize: 3", "maxSize: 7", 1) +
			"  new: {maxSize: 3, serverType: cx33, location: fsn1, firewals: [nodes]}\n")
		w.Pass(reloadTime)
		w.Regexp(`4O(.|\n)*firewals|firewals(.|\n)*4O`, w.Status().ReloadError)
		w.Equal([]string{"jobs", "web"}, w.Open())
		w.Equal([]int{7, 4}, []int{w.Group("jobs").MaxSize(), w.Group("web").MinSize()})
	})
}

func TestLastLinesCanBeRemovedOnPurpose(t *testing.T) {
	harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
		w.Cloud.AddFirewall("nodes")
		w.Configure(goodFile)
		w.Start()
		w.Configure(cutBefore(goodFile, "    firewalls"))
		w.Pass(reloadTime)
		w.Contains(w.Status().ReloadError, "# end")
		w.Configure(cutBefore(goodFile, "    firewalls") + "# end\n")
		w.Pass(reloadTime)
		w.Grow("web", 1)
		w.Empty(w.Cloud.Servers()[0].Firewalls)
	})
}

func TestMistakeThatIsThereAtTheStartShrinksNoPool(t *testing.T) {
	for _, text := range []string{changed("minSize: 4", "minSize: 4O"), changed("minSize", "minSzie")} {
		harness.Simulate(t, sim.Quirks{}, func(w *harness.World) {
			w.Cloud.AddFirewall("nodes")
			w.Configure(goodFile)
			w.Start()
			a := harness.NewAutoscaler(w)
			a.Run(2 * time.Minute)
			w.Kill()
			w.Configure(text)
			w.Start()
			a.Run(time.Hour)
			w.Equal(4, a.NodesIn("web"))
		})
	}
}
