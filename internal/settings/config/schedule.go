package config

import (
	"cmp"
	"time"

	"k8s.io/utils/ptr"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/schedule"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/clusterfile"
)

// shortestWindow leaves the autoscaler its stock unneeded time, and a replacement the time to boot and drain.
const shortestWindow = 20 * time.Minute

func (l *loader) windows(report reporter, path string, entries []clusterfile.Window, maxSize int) (windows []schedule.Window) {
	for i, entry := range entries {
		at := clusterfile.Index(path, i)
		w := l.hours(report, at, entry.Hours)
		w.MinSize = int(ptr.Deref(entry.MinSize, 0))
		if entry.MinSize == nil {
			report.errorf(model.ConfigInvalid, "%s lacks minSize", at)
		} else if w.MinSize > maxSize {
			report.warnf(model.ConfigInvalid, "%s: the minimum %d is above the pool's maximum %d, which wins", at, w.MinSize, maxSize)
		}
		windows = append(windows, w)
	}
	return windows
}

func (l *loader) disruption(report reporter, path string, entry clusterfile.Disruption) model.Disruption {
	disruption := model.Disruption{Paused: bool(ptr.Deref(entry.Paused, false))}
	for i, hours := range entry.Windows {
		at := clusterfile.Index(path+".windows", i)
		w := l.hours(report, at, hours)
		if w.From != w.To && w.Length() < shortestWindow {
			report.warnf(model.ConfigInvalid, "%s is open for only %s, and removing a node with pods takes about %s", at, w.Length(), shortestWindow)
		}
		disruption.Windows = append(disruption.Windows, w)
	}
	return disruption
}

func (l *loader) hours(report reporter, at string, entry clusterfile.Hours) schedule.Window {
	w := schedule.Window{
		Days: cmp.Or(schedule.Days(entry.Days), schedule.EveryDay), Zone: time.UTC,
		From: schedule.Clock(ptr.Deref(entry.From, 0)), To: schedule.Clock(ptr.Deref(entry.To, clusterfile.Clock(schedule.Midnight))),
	}
	if entry.TimeZone != "" {
		w.Zone = l.zone(entry.TimeZone)
	}
	if w.From == w.To {
		report.errorf(model.ConfigInvalid, "%s: from and to are the same; leave both out for the whole day", at)
	}
	return w
}

// zone loads each once, since its rules take kilobytes.
func (l *loader) zone(name clusterfile.Zone) *time.Location {
	if l.zones[name] == nil {
		l.zones[name], _ = time.LoadLocation(string(name)) // The decoder has tried it.
	}
	return l.zones[name]
}
