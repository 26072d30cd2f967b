package document

import (
	"bytes"
	"encoding/base64"
	"unicode"

	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// noBreakSpace comes with text that was copied from a web page.
const noBreakSpace = "\u00a0"

// ToUTF8 decodes UTF-8, or UTF-16 that has a byte order mark.
func ToUTF8(data []byte) []byte {
	// These decoders never fail: they write U+FFFD.
	text, _, _ := transform.Bytes(utf.BOMOverride(utf.UTF8.NewDecoder()), data)
	return text
}

// DecodeBase64 decodes either alphabet, wrapped or not, padded or not.
func DecodeBase64(text []byte) ([]byte, bool) {
	packed := bytes.TrimRight(bytes.Map(dropSpace, text), "=")
	for _, alphabet := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		if data, err := alphabet.AppendDecode(nil, packed); err == nil {
			return data, true
		}
	}
	return nil, false
}

func dropSpace(r rune) rune {
	if unicode.IsSpace(r) {
		return -1
	}
	return r
}
