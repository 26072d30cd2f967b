package cloudinit

import (
	"compress/gzip"
	"encoding/base64"
	"io"
	"strings"
)

// strictBase64 decodes as the Hetzner data source does: even a line break
// makes the text something other than base64.
func strictBase64(text string) (string, bool) {
	data, err := base64.StdEncoding.DecodeString(text)
	return string(data), err == nil && !strings.ContainsAny(text, "\r\n")
}

// looseBase64 skips whatever is not in the alphabet, as Python does.
func looseBase64(text string) (string, bool) {
	data, err := base64.RawStdEncoding.DecodeString(strings.Map(func(r rune) rune {
		if r == '+' || r == '/' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return -1
	}, text))
	return string(data), err == nil
}

// gunzip yields a hole for a stream that is sound so far but over the limit.
func (b *budget) gunzip(data string) (string, bool) {
	// A decompressor is costly to set up, however short the stream.
	if !strings.HasPrefix(data, "\x1f\x8b") {
		return "", false
	}
	if !b.spend(200) {
		return hole, true
	}
	reader, err := gzip.NewReader(strings.NewReader(data))
	if err != nil {
		return "", false
	}
	plain, err := io.ReadAll(io.LimitReader(reader, int64(b.unpacked)+1))
	fits := b.within(len(plain) <= b.unpacked)
	b.unpacked = max(0, b.unpacked-len(plain))
	if !fits {
		return hole, true
	}
	return string(plain), err == nil
}

// dos2unix converts line ends only if the first line has a CRLF, as cloud-init does.
func dos2unix(text string) string {
	if !firstLineCRLF(text) {
		return text
	}
	return strings.ReplaceAll(text, "\r\n", "\n")
}

func firstLineCRLF(text string) bool {
	first, _, found := strings.Cut(text, "\n")
	return found && strings.HasSuffix(first, "\r")
}
