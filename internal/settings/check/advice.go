package check

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/hcloud/catalog"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/spelling"
)

// knownTypes includes retired ones, so that only a typing error draws a warning.
var knownTypes = strings.Fields(`cx23 cx33 cx43 cx53 cax11 cax21 cax31 cax41 cpx02 cpx12 cpx22 cpx32 cpx42 cpx52 cpx62 cpx11 cpx21 cpx31 cpx41 cpx51
	ccx13 ccx23 ccx33 ccx43 ccx53 ccx63 cx22 cx32 cx42 cx52 cx11 cx21 cx31 cx41 cx51`)

// advise warns of settings that work, and that few people mean.
func (r *Report) advise(cfg *model.Config, pool model.Pool) {
	warn := func(code model.Code, format string, args ...any) {
		r.addNew(model.Findings{{Severity: model.Warning, Code: code, Pool: pool.Name, Message: fmt.Sprintf(format, args...)}})
	}
	if r.hasError(pool.Name) {
		return
	}
	if userData := pool.UserDataWith(pool.Offerings[0], func(model.Piece) string { return "secret" }); strings.TrimSpace(string(userData)) == "" {
		warn(model.ConfigInvalid, "the pool has neither cloudInit nor cloudInitTemplate, so its servers join only if the image does that by itself")
	} else {
		text, readable := cloudinit.Text([]byte(userData))
		r.addNew(kubeletFindings(pool.Name, cloudinit.WithoutComments(text), readable))
		for _, taint := range pool.Taints {
			if readable && !strings.Contains(text, taint.Key) {
				warn(model.TaintInvalid, "the taint %s is nowhere in the user data, so nodes will join without it; set it there, as with @@taints@@ in cloudInitTemplate", spelling.Quote(taint.Key))
			}
		}
	}
	if !pool.PublicIPv4 && !pool.PublicIPv6 {
		return
	}
	if cfg.Firewall == "" && len(pool.Firewalls) == 0 {
		warn(Exposed, "the servers are public and get no firewall, unless one selects them by label; set firewalls or HCLOUD_FIREWALL")
	}
	if len(pool.SSHKeys) == 0 && (pool.SSHKeys != nil || cfg.SSHKey == "") {
		warn(Exposed, "the servers are public and get no SSH key, so each has a root password, which Hetzner mails to you; set sshKeys or HCLOUD_SSH_KEY")
	}
}

// guessAtNames does without the API what it can.
func (r *Report) guessAtNames(pool model.Pool) {
	guess := func(code model.Code, noun, name string, known []string) {
		if _, notID := strconv.Atoi(name); notID != nil && !slices.Contains(known, name) {
			if at := slices.IndexFunc(known, func(k string) bool { return spelling.Within(1, name, k) }); at >= 0 {
				r.addNew(model.Findings{{Severity: model.Warning, Code: code, Pool: pool.Name,
					Message: fmt.Sprintf("the %s %s is not known%s", noun, spelling.Quote(name), cmp.Or(spelling.Hint(name, known), "; did you mean "+known[at]+"?"))}})
			}
		}
	}
	for _, o := range pool.Offerings {
		guess(catalog.TypeUnknown, "server type", o.ServerType, knownTypes)
		guess(catalog.LocationInvalid, "location", o.Location, model.Locations())
	}
}
