package config

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/policy/schedule"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/clusterfile"
)

// shortestWindow leaves the autoscaler its stock unneeded time, and a replacement the time to boot and drain.
const shortestWindow = 20 * time.Minute

func (l *loader) windows(report reporter, path string, entries []clusterfile.Window, pool model.Pool) (windows []schedule.Window) {
	for i, entry := range entries {
		w := l.hours(report, clusterfile.Index(path, i), entry.Hours)
		w.MinSize = int(ptr.Deref(entry.MinSize, 0))
		windows = append(windows, w)
	}
	for i, w := range windows {
		at := clusterfile.Index(path, i)
		higher := slices.IndexFunc(windows, func(other schedule.Window) bool { return other.MinSize > w.MinSize && covers(other, w) })
		switch {
		case entries[i].MinSize == nil:
			report.firstErrorf(at, "lacks minSize, which is the pool's minimum while the window is open")
		case w.MinSize > pool.MaxSize:
			report.warnf(model.ConfigInvalid, "%s: the minimum %d is above the pool's maximum %d, so the pool grows only to its maximum", at, w.MinSize, pool.MaxSize)
		case w.MinSize <= pool.MinSize:
			report.warnf(model.ConfigInvalid, "%s has no effect, because a window can only raise the pool's minSize of %d; "+
				"give the pool the lowest minimum, and add windows for the times that need more", at, pool.MinSize)
		case higher >= 0:
			report.warnf(model.ConfigInvalid, "%s has no effect, because %s is open at the same times and the higher minimum wins", at, clusterfile.Index(path, higher))
		}
	}
	return windows
}

// covers reports whether outer is plainly open whenever inner is.
func covers(outer, inner schedule.Window) bool {
	if outer.Days == schedule.EveryDay && outer.Length() == 24*time.Hour {
		return true
	}
	delay := time.Duration(inner.From-outer.From) * time.Minute
	return outer.Zone == inner.Zone && inner.Days&^outer.Days == 0 && delay >= 0 && delay+inner.Length() <= outer.Length()
}

func (l *loader) disruption(report reporter, path string, entry clusterfile.Disruption) model.Disruption {
	disruption := model.Disruption{Paused: bool(ptr.Deref(entry.Paused, false))}
	for i, hours := range entry.Windows {
		at := clusterfile.Index(path+".windows", i)
		w := l.hours(report, at, hours)
		if w.From != w.To && w.Length() < shortestWindow {
			report.warnf(model.ConfigInvalid, "%s is open for only %s, which may be too short to remove a node with pods; keep it open for at least %s", at, w.Length(), shortestWindow)
		}
		disruption.Windows = append(disruption.Windows, w)
	}
	return disruption
}

func (l *loader) hours(report reporter, at string, entry clusterfile.Hours) schedule.Window {
	from, to := ptr.Deref(entry.From, clusterfile.Clock{}), ptr.Deref(entry.To, clusterfile.Clock{At: schedule.Midnight})
	w := schedule.Window{
		Days: cmp.Or(schedule.Days(entry.Days), schedule.EveryDay), Zone: time.UTC,
		From: from.At, To: to.At,
	}
	if entry.TimeZone != "" {
		w.Zone = l.zone(entry.TimeZone)
	}
	switch {
	case w.From == w.To:
		report.firstErrorf(at, "has a from and a to that are the same; leave both out for the whole day")
	case to.BareHour && w.To > 0 && w.To < w.From && w.From < w.To+schedule.Midnight/2:
		report.firstErrorf(at, "ends at an hour that can be in the afternoon or on the next morning; add am or pm, or write it like \"17:00\"")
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
