package systemd

import (
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/settings/cloudinit/textutil"
)

// Commands returns the command lines under a key such as ExecStart, split into words.
func (u *Unit) Commands(key string) [][]string {
	if key == "ExecStart" && u.command != nil {
		return [][]string{u.command}
	}
	var all [][]string
	for _, line := range u.settings["Service."+key] {
		all = append(all, Words(strings.TrimLeft(line, "-+!:")))
	}
	return all
}

// StartTimesOut reports whether systemd gives up on a start that hangs. By
// default it does so for every type but oneshot.
func (u *Unit) StartTimesOut() bool {
	if u.Value("Service.TimeoutStartSec") == "" {
		return u.Value("Service.Type") != "oneshot"
	}
	return u.HasTimeout("Service.TimeoutStartSec")
}

// Words splits a command line or a list of assignments by systemd's rules of quoting.
func Words(line string) []string {
	var words []string
	var word strings.Builder
	var quote byte
	started := false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\' && i+1 < len(line):
			word.WriteString(textutil.Unescape(line[i : i+2]))
			i++
		case c == quote && quote != 0:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote == 0 && (c == ' ' || c == '\t'):
			if started {
				words = append(words, word.String())
			}
			word.Reset()
			started = false
			continue
		default:
			word.WriteByte(c)
		}
		started = true
	}
	if started {
		words = append(words, word.String())
	}
	return words
}
