package deletion

import (
	"time"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model/server"
)

// joinAfterSlowLaunch is how long a server that was slow to start is shielded from the autoscaler's timeout.
const joinAfterSlowLaunch = 5 * time.Minute

// KeepsDisk says why a server with a Node is left alone whatever its state, or is empty.
// localVolume names a PersistentVolume on its disk, if there is one.
func KeepsDisk(s *server.Server, localVolume string) string {
	switch {
	case localVolume != "":
		return "it holds the local PersistentVolume " + localVolume + "; delete that volume to let it go"
	case s.Protected:
		return "its server has delete protection; lift that to let it go"
	case s.Rescue || s.BootedRescue:
		return "its server was put into the rescue system; boot it normally, or delete it"
	case s.Status == model.Off:
		return "its server is switched off; power it on, or delete it"
	}
	return ""
}

// SlowToStart reports whether a server without a Node has only been slow at Hetzner, and may yet join.
func SlowToStart(s *server.Server, creationTimeout, readyTimeout time.Duration, now time.Time) bool {
	if s.Age(now) <= creationTimeout || s.HadNode() || !s.Phase().InTarget() {
		return false
	}
	return (s.Phase() == server.Starting && !s.HasRun()) || now.Sub(s.SlowUntil) < min(joinAfterSlowLaunch, readyTimeout)
}
