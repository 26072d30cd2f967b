package textutil

import (
	"encoding/base64"
	"regexp"
	"strconv"
	"strings"
)

// LooseBase64 decodes text and skips whatever is not in the alphabet, as Python does.
func LooseBase64(text string) (string, bool) {
	data, err := base64.RawStdEncoding.DecodeString(strings.Map(func(r rune) rune {
		if r == '+' || r == '/' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return -1
	}, text))
	return string(data), err == nil
}

// DOS2Unix converts line ends only if the first line has a CRLF, as cloud-init does.
func DOS2Unix(text string) string {
	if !FirstLineCRLF(text) {
		return text
	}
	return strings.ReplaceAll(text, "\r\n", "\n")
}

// FirstLineCRLF reports whether the first line ends in CRLF.
func FirstLineCRLF(text string) bool {
	first, _, found := strings.Cut(text, "\n")
	return found && strings.HasSuffix(first, "\r")
}

var backslashEscape = regexp.MustCompile(`\\(x[[:xdigit:]]{1,2}|0?[0-7]{1,3}|[ntr\\'"])`)

// Unescape replaces C-style backslash escapes.
func Unescape(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	return backslashEscape.ReplaceAllStringFunc(text, func(escape string) string {
		if i := strings.IndexByte(`ntr\'"`, escape[1]); i >= 0 {
			return "\n\t\r\\'\""[i : i+1]
		}
		digits, base := escape[1:], 8
		if escape[1] == 'x' {
			digits, base = escape[2:], 16
		}
		code, _ := strconv.ParseUint(digits, base, 8)
		return string([]byte{byte(code)})
	})
}
