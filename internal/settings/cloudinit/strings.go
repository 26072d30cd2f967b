package cloudinit

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

// unknown stands for text that only the server knows. Being a private-use character,
// it survives YAML and shell parsing, so a script with unknown pieces can still be followed.
const unknown = "\uE000"

var notBase64 = regexp.MustCompile(`[^A-Za-z0-9+/]+`)

func isKnown(value string) bool { return !strings.Contains(value, unknown) }

// hasUnknownLine matters because such a line in a script or a unit may change what all the others do.
func hasUnknownLine(value string) bool { return strings.Contains("\n"+value+"\n", "\n"+unknown+"\n") }

// oneOf reports whether word is in a list that is separated by spaces.
func oneOf(word, list string) bool { return slices.Contains(strings.Fields(list), word) }

// at is list[i], or empty when the list has no such item.
func at(list []string, i int) string {
	if i < 0 || i >= len(list) {
		return ""
	}
	return list[i]
}

// from is list[i:], or empty when the list is shorter.
func from(list []string, i int) []string { return list[min(i, len(list)):] }

// printable makes a name from the user data fit for one line of a log.
func printable(name string) string {
	return text.Printable(strings.ReplaceAll(name[:min(len(name), 120)], unknown, "*"))
}

// looseBase64 skips whatever is not in the alphabet, as Python does.
func looseBase64(encoded string) (string, bool) {
	data, err := base64.RawStdEncoding.DecodeString(notBase64.ReplaceAllString(encoded, ""))
	return string(data), err == nil
}
