package config

import (
	"regexp"
	"slices"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/clusterfile"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/document"
)

const (
	// defaultImage replaces upstream's ubuntu-20.04, which can no longer be ordered.
	defaultImage = "ubuntu-24.04"
	// Linux starts no program with a longer variable. The warning comes one
	// full user data before it.
	variableLimit, variableWarning = 128 << 10, 96 << 10
)

// poolSource is where the pools' settings come from. The legacy variables are
// turned into a file that has only defaults.
type poolSource struct {
	file     clusterfile.File
	problems map[string][]clusterfile.Problem
	legacy   bool
	// overlayDefaults are the defaults of the overlay alone.
	overlayDefaults clusterfile.Pool
}

// readSource reads the first source that is set, and no other.
func (l *loader) readSource() (poolSource, bool) {
	report := l.about("")
	if l.src.Parsed != nil {
		return l.decodeConfig(*l.src.Parsed)
	}
	var winner string
	for _, name := range []string{EnvConfig, EnvConfigFile, envCloudInit} {
		switch {
		case l.env(name) == "":
		case winner == "":
			winner = name
		case name == envCloudInit:
			report.warnf(model.LegacyIgnored, "%s is ignored because %s is set; user data comes from each pool's cloudInit", name, winner)
		default:
			report.warnf(model.SettingIgnored, "%s is ignored because %s is set", name, winner)
		}
	}
	switch winner {
	case EnvConfig:
		value := l.raw(EnvConfig)
		if len(value) >= variableWarning {
			report.warnf(model.ConfigInvalid, "%s has %d bytes, and Linux starts no program with a variable of 128 KiB (%d bytes); mount the config and set %s",
				EnvConfig, len(value), variableLimit, EnvConfigFile)
		}
		return l.parseConfig(EnvConfig, []byte(value))
	case EnvConfigFile:
		if data, ok := l.readFile(EnvConfigFile); ok {
			l.cfg.Text = model.Secret(data)
			return l.parseConfig(l.fileName(EnvConfigFile), data)
		}
	case envCloudInit:
		return l.readLegacy()
	default:
		report.errorf(model.ConfigInvalid, "no cluster config: set %s, %s or the legacy %s", EnvConfigFile, EnvConfig, envCloudInit)
	}
	return poolSource{}, false
}

func (l *loader) parseConfig(from string, data []byte) (poolSource, bool) {
	report := l.about("")
	doc, err := document.Parse(data)
	if err != nil {
		report.errorf(model.ConfigInvalid, "%s %v", from, err)
		return poolSource{}, false
	}
	if doc.BadEncodingLine > 0 {
		report.warnf(model.ConfigInvalid, "%s is not UTF-8 at line %d, or once was not, and those characters are lost; type them again and save it as UTF-8", from, doc.BadEncodingLine)
	}
	return l.decodeConfig(doc.Root)
}

func (l *loader) decodeConfig(root document.Value) (poolSource, bool) {
	report := l.about("")
	file, problems := clusterfile.Decode(root)
	report.problems(problems.Shared, model.Error)
	// Pools built on a half-read file would only draw follow-on errors.
	if slices.ContainsFunc(problems.Shared, func(p clusterfile.Problem) bool { return p.Kind == clusterfile.BadValue }) {
		for _, name := range sortedKeys(problems.ByEntry) {
			l.aboutEntry(name).problems(problems.ByEntry[name], model.Error)
		}
		return poolSource{}, false
	}
	if err := checkMultiples(file, len(l.src.Nodes)); err != nil {
		report.errorf(model.ConfigInvalid, "%v", err)
		return poolSource{}, false
	}
	return poolSource{file: file, problems: problems.ByEntry}, true
}

// problems reports what the decoder found, with the given severity for bad values.
func (r reporter) problems(problems []clusterfile.Problem, badValue model.Severity) {
	for _, p := range problems {
		switch p.Kind {
		case clusterfile.BadValue:
			r.add(badValue, model.ConfigInvalid, "%s", p.Message)
		case clusterfile.UnknownKey:
			r.record(model.Finding{Severity: model.Warning, Code: model.UnknownKey, Message: p.Message, LikelyKey: p.LikelyKey})
		case clusterfile.UnsafeKey:
			r.add(badValue, model.UnknownKey, "%s", p.Message)
		case clusterfile.Doubtful:
			r.warnf(model.ConfigInvalid, "%s", p.Message)
		}
	}
}

// plainUserData tells user data from a placeholder or damaged base64: a
// cloud-init header, an Ignition object, or a first line of YAML or MIME.
var plainUserData = regexp.MustCompile(`^\x{feff}?\s*(#|\{\s*"|---\s|[\w-]+:\s)`)

func (l *loader) readLegacy() (poolSource, bool) {
	userData := l.raw(envCloudInit)
	if decoded, ok := document.DecodeBase64([]byte(userData)); ok {
		userData = string(decoded)
	} else if !plainUserData.MatchString(userData) {
		l.about("").errorf(model.ConfigInvalid, "%s is neither base64 nor plain user data, which starts with #cloud-config or the like", envCloudInit)
		return poolSource{}, false
	}
	source := poolSource{legacy: true}
	source.file.Defaults = &clusterfile.Pool{CloudInit: clusterfile.Verbatim(userData)}
	if l.env(envImage) == "" {
		source.file.ImagesForArch = clusterfile.Images{AMD64: defaultImage, ARM64: defaultImage}
		l.about("").warnf(model.ImageDefault, "%s is not set, so servers get %s", envImage, defaultImage)
	}
	return source, true
}

// checkImageVariable warns when HCLOUD_IMAGE is set and no pool falls back to it.
func (l *loader) checkImageVariable(source poolSource) {
	if !source.legacy && l.env(envImage) != "" && !l.imageVariableUsed {
		l.about("").warnf(model.LegacyIgnored, "%s is ignored because the cluster config names the image of every pool", envImage)
	}
}
