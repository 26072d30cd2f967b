package config

import (
	"cmp"
	"time"

	"k8s.io/utils/ptr"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/schedule"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/clusterfile"
)

func (l *loader) windows(report reporter, path string, entries []clusterfile.Window, maxSize int) (windows []schedule.Window) {
	for i, entry := range entries {
		w, at := schedule.Window{
			Days: schedule.Days(entry.Days), From: schedule.Clock(ptr.Deref(entry.From, 0)), To: schedule.Clock(ptr.Deref(entry.To, clusterfile.Clock(schedule.Midnight))),
			Zone: time.UTC, MinSize: int(ptr.Deref(entry.MinSize, 0)),
		}, clusterfile.Index(path, i)
		if w.Days = cmp.Or(w.Days, schedule.EveryDay); entry.TimeZone != "" {
			w.Zone = l.zone(entry.TimeZone)
		}
		switch {
		case entry.MinSize == nil:
			report.errorf(model.ConfigInvalid, "%s lacks minSize", at)
		case w.From == w.To:
			report.errorf(model.ConfigInvalid, "%s: from and to are the same; leave both out for the whole day", at)
		case w.MinSize > maxSize:
			report.warnf(model.ConfigInvalid, "%s: the minimum %d is above the pool's maximum %d, which wins", at, w.MinSize, maxSize)
		}
		windows = append(windows, w)
	}
	return windows
}

// zone loads each once, since its rules take kilobytes.
func (l *loader) zone(name clusterfile.Zone) *time.Location {
	if l.zones[name] == nil {
		l.zones[name], _ = time.LoadLocation(string(name)) // The decoder has tried it.
	}
	return l.zones[name]
}
