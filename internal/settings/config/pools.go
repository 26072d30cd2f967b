package config

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/clusterfile"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/spelling"
)

// buildPools makes the pools of the flags in their order, then those that only
// the config defines, by name.
func (l *loader) buildPools(source poolSource, flags []poolShape) {
	l.cfg.MaxMonthlyCost = (*model.Money)(source.file.MaxMonthlyCost)
	taken := slices.Clone(l.malformed)
	for _, shape := range flags {
		taken = append(taken, shape.name)
	}
	spare := slices.DeleteFunc(sortedKeys(source.file.NodeConfigs), func(name string) bool { return slices.Contains(taken, name) })
	orphans := slices.DeleteFunc(slices.Clone(taken), func(name string) bool { _, ok := source.file.NodeConfigs[name]; return ok })

	if source.file.Defaults != nil {
		checkNodeMetadata(l.about(""), "defaults", *source.file.Defaults)
	}
	for _, shape := range flags {
		if slices.Contains(orphans, shape.name) && source.file.Defaults == nil {
			l.about(shape.name).errorf(model.PoolConfigMissing, "%s has no entry %s in nodeConfigs, and there are no defaults%s",
				shape.origin, spelling.Quote(shape.name), spelling.Hint(shape.name, spare))
			if checkName(l.about(shape.name), shape) {
				pool, _ := l.assemble(source.file, shape)
				l.cfg.Pools = append(l.cfg.Pools, pool)
			}
			continue
		}
		l.addPool(source, shape)
	}
	for _, name := range spare {
		l.addEntry(source, name, orphans)
	}
	for _, name := range l.malformed {
		if !slices.ContainsFunc(flags, func(s poolShape) bool { return s.name == name }) {
			l.about(name).problems(source.problems[name], model.Error)
		}
	}
}

// addEntry handles an entry with no flag, which is a pool if it says enough.
func (l *loader) addEntry(source poolSource, name string, orphans []string) {
	own, path := source.file.NodeConfigs[name], clusterfile.Join("nodeConfigs", name)
	entry := settings(source.file, name)
	shape := poolShape{name, int(ptr.Deref(entry.MinSize, 0)), int(ptr.Deref(entry.MaxSize, 0)), firstOffering(entry), path, false}
	var missing []string
	for key, isSet := range map[string]bool{"maxSize": entry.MaxSize != nil, "serverType": shape.offering.ServerType != "", "location": shape.offering.Location != ""} {
		if !isSet {
			missing = append(missing, key)
		}
	}
	slices.Sort(missing)
	// Beside flags, these keys may be notes that upstream has always dropped.
	meantAsPool := len(l.src.Nodes) == 0 && (own.MinSize != nil || own.MaxSize != nil || firstOffering(own) != model.Offering{})
	switch {
	case len(missing) == 0:
		l.addPool(source, shape)
	case meantAsPool:
		l.aboutEntry(name).errorf(model.ConfigInvalid, "%s lacks %s, which a pool without --nodes needs", path, strings.Join(missing, ", "))
		l.addPool(source, shape)
	default:
		l.about("").warnf(model.PoolConfigUnused, "%s is not used: no --nodes value has that name, and it lacks %s to be a pool by itself%s",
			path, strings.Join(missing, ", "), spelling.Hint(name, orphans))
		l.about("").problems(source.problems[name], model.Warning)
	}
}

// aboutEntry hides a name that is a stray line of user data. No pool that is listed has one.
func (l *loader) aboutEntry(name string) reporter { return l.about(clusterfile.Join("", name)) }

func (l *loader) addPool(source poolSource, shape poolShape) {
	report, path := l.aboutEntry(shape.name), clusterfile.Join("nodeConfigs", shape.name)
	listed := checkName(report, shape)
	report.problems(source.problems[shape.name], model.Error)
	if shape.minSize > shape.maxSize {
		report.warnf(model.NodesInvalid, "%s: the minimum %d is above the maximum %d; the pool never grows past the maximum", shape.origin, shape.minSize, shape.maxSize)
	}
	own := source.file.NodeConfigs[shape.name]
	// at gives the path of the layer that a setting came from.
	at := func(key string, isOwn bool) string {
		if isOwn {
			return path + "." + key
		}
		return "defaults." + key
	}
	pool, entry := l.assemble(source.file, shape)
	if shape.fromFlag {
		warnOfOverruled(report, source, shape)
	}
	warnOfSwitches(report, path, pool)
	misspeltMaximum := slices.ContainsFunc(source.problems[shape.name], func(p clusterfile.Problem) bool { return p.LikelyKey == "maxSize" })
	if misspeltMaximum && !shape.fromFlag && own.MaxSize == nil && entry.MaxSize != nil {
		report.errorf(model.UnknownKey, "%s seems to have a misspelt maxSize, and would grow to the maximum of %d from defaults; fix the key", path, shape.maxSize)
	}
	checkNodeMetadata(report, path, own)
	checkRepeatedTaints(report, at("taints", own.Taints != nil), pool.Taints)
	checkServerLabels(report, entry.ServerLabels, func(key string) string {
		_, isOwn := own.ServerLabels[key]
		return clusterfile.Join(at("serverLabels", isOwn), key)
	})
	l.applyImageVariable(report, path, &pool)
	checkLists(report, path, entry)
	if len(entry.Fallbacks) > 0 {
		l.checkOfferings(report, at("fallbacks", own.Fallbacks != nil), pool)
	} else {
		l.checkOfferings(report, at("locations", own.Locations != nil), pool)
	}
	pool.Schedule = l.windows(report, at("schedule", own.Schedule != nil), entry.Schedule, pool)
	pool.Disruption = l.disruption(report, at("disruption", own.Disruption.Windows != nil), entry.Disruption)
	checkReserved(report, pool)
	checkFirewalls(report, at("firewalls", own.Firewalls != nil), pool, l.cfg.Firewall)
	if entry.SubnetIPRange != "" {
		pool.Subnet = l.subnet(report, at("subnetIPRange", own.SubnetIPRange != ""), entry.SubnetIPRange)
	} else if source.file.DefaultSubnetIPRange != "" {
		pool.Subnet = l.subnet(report, "defaultSubnetIPRange", source.file.DefaultSubnetIPRange)
	}
	l.checkAttachments(report, path, entry, pool)
	switch {
	case entry.CloudInitTemplate != "" && entry.CloudInit != "":
		report.errorf(model.ConfigInvalid, "%s takes the place of cloudInit; keep one of them", at("cloudInitTemplate", own.CloudInitTemplate != ""))
	case entry.CloudInitTemplate != "":
		path := at("cloudInitTemplate", own.CloudInitTemplate != "")
		l.fillTemplate(report, path, entry, &pool)
		l.checkTemplate(report, path, pool)
	case source.legacy:
		l.checkUserData(report, envCloudInit, pool.UserData, pool.Images)
	default:
		warnOfPlaceholders(report, at("cloudInit", own.CloudInit != ""), pool)
		l.checkUserData(report, at("cloudInit", own.CloudInit != ""), pool.UserData, pool.Images)
	}
	l.checkUnfilled(report, path, pool)
	if listed {
		l.cfg.Pools = append(l.cfg.Pools, pool)
	}
}

// applyImageVariable fills in HCLOUD_IMAGE where the config names no image.
func (l *loader) applyImageVariable(report reporter, path string, pool *model.Pool) {
	reported := map[model.Arch]bool{}
	for _, offering := range pool.Offerings {
		arch := model.ArchOf(offering.ServerType)
		if pool.Images[arch] != "" || reported[arch] || offering.ServerType == "" {
			continue
		}
		if image := l.env(envImage); image != "" {
			pool.Images[arch], l.imageVariableUsed = image, true
			continue
		}
		reported[arch] = true
		report.errorf(model.ImageMissing, "%s: no image for %s, which the server type %s needs; set imagesForArch.%s there or at the top level",
			path, arch, spelling.Quote(offering.ServerType), arch)
	}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
