package systemd

import (
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/finding"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

// LaterStage reports whether unit is a boot stage that is reached only after the
// current script ends. early is set for boothooks and bootcmd.
func LaterStage(unit string, early bool) (finding.Goal, bool) {
	switch {
	case textutil.OneOf(unit, "cloud-final.service cloud-init.target"),
		early && textutil.OneOf(unit, "cloud-init.service cloud-init-network.service cloud-config.service cloud-config.target network-online.target multi-user.target graphical.target default.target"):
		return finding.Goal{What: unit + ", which is reached only after this script has ended"}, true
	case textutil.OneOf(unit, "multi-user.target graphical.target default.target"):
		return finding.Goal{What: unit + ", which some images (MicroOS, CentOS) reach only after this script has ended", SomeImages: true}, true
	case early && textutil.OneOf(unit, "sysinit.target basic.target"):
		return finding.Goal{What: unit + ", which some images (Debian, Ubuntu) reach only after this script has ended", SomeImages: true}, true
	}
	return finding.Goal{}, false
}
