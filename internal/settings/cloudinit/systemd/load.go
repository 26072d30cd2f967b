package systemd

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// ConfigDirectory is where systemctl puts its links and drop-ins.
const ConfigDirectory = "/etc/systemd/system"

// directories are in order of precedence.
var directories = []string{ConfigDirectory, "/run/systemd/system", "/usr/local/lib/systemd/system", "/usr/lib/systemd/system"}

// Files is the part of the file system that the user data has written.
type Files interface {
	// Read returns the content of a file, if it was written.
	Read(name string) (content string, uncertain, ok bool)
	// Resolve follows links.
	Resolve(name string) string
	// Below lists the files under a directory.
	Below(dir string) []string
}

// Load reads a unit with its template and drop-ins.
func Load(files Files, name string) *Unit {
	u := &Unit{Name: name, settings: map[string][]string{}}
	names := []string{name}
	if prefix, _, ok := strings.Cut(name, "@"); ok {
		names = append(names, prefix+"@"+path.Ext(name))
	}
	dropIns := map[string]string{}
	var main string
	for _, n := range slices.Backward(names) {
		for _, dir := range slices.Backward(directories) {
			base := dir + "/" + n
			if content, uncertain, ok := files.Read(base); ok {
				main, u.Uncertain, u.written = content, uncertain, true
			}
			u.Masked = u.Masked || files.Resolve(base) == "/dev/null"
			for _, dropIn := range files.Below(base + ".d") {
				dropIns[path.Base(dropIn)] = dropIn
			}
			for _, link := range slices.Concat(files.Below(base+".wants"), files.Below(base+".requires")) {
				u.add("Unit", "Wants="+path.Base(link))
			}
		}
	}
	u.parse(main)
	for _, dropIn := range slices.Sorted(maps.Keys(dropIns)) {
		if content, uncertain, ok := files.Read(dropIns[dropIn]); ok && path.Ext(dropIn) == ".conf" {
			u.Uncertain = u.Uncertain || uncertain
			u.parse(content)
		}
	}
	return u
}
