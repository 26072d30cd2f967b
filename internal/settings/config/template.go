package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/clusterfile"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/document"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/config/spelling"
)

const filePrefix = "file:"

var (
	// placeholder also matches one with spaces or a missing end, to report it. Four signs stand for two.
	placeholder = regexp.MustCompile(`@@@@|@@[ \t]*([A-Za-z][^@\s]*)[ \t]*(@@)?`)
	// plainWord needs no quotes in a shell or in YAML, and ends no quotes either.
	plainWord = regexp.MustCompile(`^[\w./+=]([\w./+=:,@-]*[\w./+=-])?$|^-[\w./+=-]+$`)

	offeringFields = map[string]model.OfferingField{"serverType": model.ServerTypeField, "location": model.LocationField, "arch": model.ArchField}
)

// poolValues returns the placeholders that are the same in every offering.
func poolValues(pool model.Pool) map[string]string {
	labels, reserved := map[string]string{model.PoolLabel: pool.Name}, map[string]string{}
	maps.Copy(labels, pool.Labels)
	for name, quantity := range pool.Reserved {
		reserved[string(name)] = quantity.String()
	}
	taints := make([]string, len(pool.Taints))
	for i, taint := range pool.Taints {
		taints[i] = taint.ToString()
	}
	pairs := func(values map[string]string) (list []string) {
		for _, key := range sortedKeys(values) {
			list = append(list, key+"="+values[key])
		}
		return list
	}
	return map[string]string{
		"pool": pool.Name, "maxPods": strconv.Itoa(pool.MaxPods),
		"labels": strings.Join(pairs(labels), ","), "reserved": strings.Join(pairs(reserved), ","), "taints": strings.Join(taints, ","),
		"labelsList": inJSON(pairs(labels)), "taintsList": inJSON(taints),
		"labelsJSON": inJSON(labels), "reservedJSON": inJSON(reserved), "taintsJSON": inJSON(pool.Taints),
	}
}

func inJSON[T any](value T) string {
	text, _ := json.Marshal(value) // Maps and lists of strings cannot fail.
	if string(text) == "null" {
		return "[]"
	}
	return string(text)
}

// fillTemplate gives the pool its user data. Every value is first shown to be plain text.
func (l *loader) fillTemplate(report reporter, path string, entry clusterfile.Pool, pool *model.Pool) {
	if !plainValues(entry, *pool) {
		report.errorf(model.ConfigInvalid, "%s can be filled only with valid labels, taints, server types and locations, and one of the pool's is invalid; fix that one", path)
		return
	}
	text, values := string(entry.CloudInitTemplate), poolValues(*pool)
	names := append(slices.AppendSeq(sortedKeys(values), maps.Keys(offeringFields)), filePrefix+"PATH")
	slices.Sort(names)
	template, end, size := model.Template{}, 0, 0
	for _, at := range placeholder.FindAllStringSubmatchIndex(text, -1) {
		whole, name, closed := text[at[0]:at[1]], text[max(0, at[2]):max(0, at[3])], at[4] >= 0
		value, isValue := values[name]
		file, isFile := strings.CutPrefix(name, filePrefix)
		piece := model.Piece{Text: model.Secret(value), Field: offeringFields[name]}
		switch line := strings.Count(text[:at[0]], "\n") + 1; {
		case name == "":
			piece.Text = "@@"
		case !isValue && !isFile && piece.Field == 0:
			if !closed {
				continue
			}
			report.errorf(model.ConfigInvalid, "%s: unknown placeholder %s at line %d%s", path, spelling.Quote(name), line, hintOrList(name, names))
			return
		case whole != "@@"+name+"@@":
			report.errorf(model.ConfigInvalid, "%s: the placeholder at line %d must have the form @@name@@, with no spaces", path, line)
			return
		case isFile:
			piece = model.Piece{Text: l.readSecret(report, path, file), File: file}
		}
		template, end = append(template, model.Piece{Text: model.Secret(text[end:at[0]])}, piece), at[1]
		if !l.countFilled(piece) {
			return
		}
		if size += len(piece.Text) + 1; size > 2*maxUserData {
			break // The size check refuses it.
		}
	}
	template = append(template, model.Piece{Text: model.Secret(text[end:])})
	pool.Template = template
}

func hintOrList(name string, names []string) string {
	if hint := spelling.Hint(name, names); hint != "" {
		return hint
	}
	return "; the placeholders are " + strings.Join(names, ", ") + ", and @@@@ stands for @@"
}

func plainValues(entry clusterfile.Pool, pool model.Pool) bool {
	for _, taint := range entry.Taints {
		if taint != (clusterfile.Taint{}) && (!isLabelKey(taint.Key) || !isLabelValue(taint.Value) || !slices.Contains(clusterfile.Effects(), string(taint.Effect))) {
			return false
		}
	}
	return len(entry.Labels) == len(pool.Labels) && isLabelValue(pool.Name) &&
		!slices.ContainsFunc(pool.Offerings, func(o model.Offering) bool { return !isLabelValue(o.ServerType) || !isLabelValue(o.Location) })
}

func (l *loader) readSecret(report reporter, path, file string) model.Secret {
	if l.src.SecretsElsewhere {
		return "secret"
	}
	if !slices.Contains(l.cfg.Files, file) {
		l.cfg.Files = append(l.cfg.Files, file)
	}
	data, err := ReadBounded(file)
	text, shown := secretText(data), spelling.Quote(file)
	if strings.HasPrefix(file, "/") {
		shown = fmt.Sprintf("%q", file)
	}
	switch {
	case err != nil:
		report.errorf(model.ConfigInvalid, "%s: the file %s cannot be read: %v", path, shown, err)
	case text == "":
		report.errorf(model.ConfigInvalid, "%s: the file %s is empty", path, shown)
	case !plainWord.MatchString(text):
		report.errorf(model.ConfigInvalid, "%s: the file %s must hold one word of letters, digits and . _ / + = : , @ -, because other characters could change the shell or YAML around it; encode any other secret in base64", path, shown)
	default:
		return model.Secret(text)
	}
	return ""
}

// secretText trims a secret, and joins the lines that base64 and openssl write,
// which all have the same width but for the last.
func secretText(data []byte) string {
	const narrowest = 32
	text := strings.TrimSpace(string(document.ToUTF8(data)))
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	width, last := len(lines[0]), len(lines)-1
	wrapped := width >= narrowest && len(lines[last]) <= width &&
		!slices.ContainsFunc(lines[:last], func(line string) bool { return len(line) != width })
	if _, isBase64 := document.DecodeBase64([]byte(text)); wrapped && isBase64 {
		return strings.Join(lines, "")
	}
	return text
}

// warnOfPlaceholders catches a template under the key that is sent as it is.
func warnOfPlaceholders(report reporter, path string, pool model.Pool) {
	if !strings.Contains(string(pool.UserData), "@@") {
		return
	}
	values := poolValues(pool)
	for _, match := range placeholder.FindAllStringSubmatch(string(pool.UserData), -1) {
		if _, known := values[match[1]]; match[2] != "" && (known || offeringFields[match[1]] != 0 || strings.HasPrefix(match[1], filePrefix)) {
			report.warnf(model.ConfigInvalid, "%s has a placeholder but is sent byte for byte; rename the key to cloudInitTemplate to have it filled in", path)
			return
		}
	}
}
