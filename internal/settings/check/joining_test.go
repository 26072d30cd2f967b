package check

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/catalog"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/testbed/sim"
)

func poolWith(settings string) string {
	return "{imagesForArch: {amd64: ubuntu-24.04}, nodeConfigs: {web: {maxSize: 1, serverType: cx33, location: fsn1, " + settings + "}}}"
}

func script(lines string) string { return poolWith(fmt.Sprintf("cloudInit: %q", "#!/bin/sh\n"+lines)) }

func checkFile(t *testing.T, text string) Report {
	t.Helper()
	opts := options(nil, "")
	opts.Offline, opts.File = true, filepath.Join(t.TempDir(), "values.yaml")
	require.NoError(t, os.WriteFile(opts.File, []byte(text), 0o600))
	return Run(t.Context(), opts)
}

func errorsOf(r Report) string {
	return r.Findings.Join(func(f model.Finding) bool { return f.Severity == model.Error })
}

func TestRefusesWhatCannotJoin(t *testing.T) {
	token := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(token, []byte("REPLACE_WITH_TOKEN\n"), 0o600))
	reads := func(file string) string {
		return poolWith(`cloudInitTemplate: "#!/bin/sh\njoin @@file:` + file + `@@"`)
	}
	const withSecret = "userDataSecret: node-secrets\nconfig: "
	encoded := base64.StdEncoding.EncodeToString([]byte("#!/bin/sh\njoin REPLACE_WITH_TOKEN\n"))

	for name, tc := range map[string]struct{ text, want string }{
		"marker in user data":         {script("join REPLACE_WITH_TOKEN"), "REPLACE_WITH_TOKEN"},
		"marker in encoded user data": {poolWith("cloudInit: " + encoded), "REPLACE_WITH_TOKEN"},
		"marker in a file":            {reads(token), "REPLACE_WITH_TOKEN"},
		"marker in a label":           {poolWith("labels: {team: REPLACE_WITH_TEAM}"), "REPLACE_WITH_TEAM"},
		"marker in a fallback":        {poolWith("fallbacks: [{location: REPLACE_WITH_LOCATION}]"), "REPLACE_WITH_LOCATION"},
		"marker in a variable":        {"hetzner: {network: REPLACE_WITH_NETWORK}\nconfig: " + script("join"), "REPLACE_WITH_NETWORK"},
		"marker in the image":         {"image: {repository: REPLACE_WITH_IMAGE}\nconfig: " + script("join"), "REPLACE_WITH_IMAGE"},
		"marker in a comment":         {script("join # was REPLACE_WITH_TOKEN"), ""},
		"marker that a script fills":  {script("echo REPLACE_WITH_IP > f\nsed -i s/REPLACE_WITH_IP/$1/ f"), ""},

		"no userDataSecret":      {"config: " + reads("/secrets/token"), "only if userDataSecret is set"},
		"relative file":          {withSecret + reads("token"), "pod has no such file"},
		"file outside the mount": {withSecret + reads("/home/me/token"), "pod has no such file"},
		"file in a subfolder":    {withSecret + reads("/secrets/k3s/token"), "pod has no such file"},
		"key of the Secret":      {withSecret + reads("/secrets/token"), ""},
		"the API token":          {"config: " + reads(mountedToken), ""},

		"repeated taint":            {poolWith(`taints: ["a=1:NoSchedule", {key: a, value: "2", effect: NoSchedule}]`), "nodeConfigs.web.taints: two taints"},
		"repeated default taint":    {`{defaults: {taints: ["a:NoExecute", "a:NoExecute"]}, ` + poolWith("")[1:], "defaults.taints: two taints"},
		"one key with both effects": {poolWith(`taints: ["a:NoSchedule", "a:NoExecute"]`), ""},
	} {
		t.Run(name, func(t *testing.T) {
			if got := errorsOf(checkFile(t, tc.text)); tc.want == "" {
				assert.Empty(t, got)
			} else {
				assert.Contains(t, got, tc.want)
			}
		})
	}
}

func TestWarnsOfAKubeletWithoutACloudProvider(t *testing.T) {
	const talos = `cloudInit: "version: v1alpha1\nmachine:\n  type: worker\n`
	for text, want := range map[string]string{
		script("curl -sfL https://get.k3s.io | sh -"):                                          "k3s",
		script("# cloud-provider=external\nk3s agent"):                                         "k3s",
		script("systemctl enable --now rke2-agent"):                                            "RKE2",
		script("kubeadm join 10.0.0.2:6443"):                                                   "a kubelet",
		script("systemctl restart kubelet"):                                                    "a kubelet",
		poolWith(talos + `"`):                                                                  "Talos",
		poolWith(talos + `cluster:\n  externalCloudProvider:\n    enabled: true"`):             "",
		script("k3s agent --kubelet-arg=cloud-provider=external"):                              "",
		script(`k3s agent --kubelet-arg="cloud-provider=$PROVIDER"`):                           "",
		script("k3s agent --kubelet-arg=provider-id=hcloud://$id"):                             "",
		script("RKE2_CLOUD_PROVIDER_NAME=external rke2 agent"):                                 "",
		script("echo '- {name: cloud-provider, value: external}' >f\nkubeadm join --config f"): "",
		script("/opt/join-my-cluster"):                                                         "",
	} {
		found := withCode(runOffline(t, text), NoCloudProvider)
		if want == "" {
			assert.Empty(t, found, text)
		} else if assert.Len(t, found, 1, text) {
			assert.Contains(t, found[0].Message, "starts "+want+" without")
			assert.Equal(t, model.Warning, found[0].Severity)
		}
	}
}

func TestWarnsOfATaintThatTheUserDataRepeats(t *testing.T) {
	for text, want := range map[string]int{
		poolWith(`taints: ["a=1:NoSchedule"], cloudInitTemplate: "#!/bin/sh\njoin --register-with-taints=@@taints@@,a=2:NoSchedule"`): 1,
		script("cat >f <<E\nnode-taint:\n  - a:NoSchedule\n  - a=1:NoSchedule\nE"):                                                    1,
		script("join --register-with-taints=a:NoSchedule,a:NoExecute,b:NoSchedule"):                                                   0,
		script("join --node-taint a:NoSchedule || join --node-taint a:NoSchedule"):                                                    0,
	} {
		assert.Len(t, withCode(runOffline(t, text), model.TaintInvalid), want, text)
	}
}

func TestWarnsAsTheNetworkRunsOutOfRoutes(t *testing.T) {
	for routes, want := range map[int]string{79: "", 80: "at least 80 of its 100", 97: "at least 90 of its 100", 100: "all of its 100"} {
		cloud, _ := project()
		_, err := cloud.AddNetwork(sim.Network{Name: "pods", Routes: routes})
		require.NoError(t, err)

		report := Run(t.Context(), options(cloud, webPool, "HCLOUD_NETWORK", "pods"))

		assert.False(t, report.Failed())
		if found := withCode(report, catalog.NetworkRoutes); want == "" {
			assert.Empty(t, found)
		} else if assert.Len(t, found, 1) {
			assert.Contains(t, found[0].Message, want)
		}
	}
}
