// Package textutil holds the string helpers that the parts of the linter share,
// and the placeholder for text that is known only on the server.
package textutil

import (
	"strings"
	"unicode"
)

const maxNameLength = 120

// Unknown stands for text that only the server knows. Being a private-use
// character, it survives YAML and shell parsing, so a script that is written
// with unknown pieces can still be followed.
const Unknown = "\uE000"

// Known reports whether text is free of placeholders.
func Known(text string) bool { return !strings.Contains(text, Unknown) }

// Lines splits text at line feeds; a final one starts no new line.
func Lines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

// OneOf reports whether word is in a list that is separated by spaces.
func OneOf(word, list string) bool {
	for item := range strings.FieldsSeq(list) {
		if item == word {
			return true
		}
	}
	return false
}

// At is list[i], or empty when the list has no such item.
func At(list []string, i int) string {
	if i < 0 || i >= len(list) {
		return ""
	}
	return list[i]
}

// From is list[i:], or empty when the list is shorter.
func From(list []string, i int) []string { return list[min(i, len(list)):] }

// Printable makes a name from the user data fit for one line of a log.
func Printable(name string) string {
	runes := []rune(strings.ReplaceAll(name[:min(len(name), 4*maxNameLength)], Unknown, "*"))
	if len(runes) > maxNameLength {
		runes = append(runes[:maxNameLength], '…')
	}
	for i, r := range runes {
		if !unicode.IsPrint(r) {
			runes[i] = '?'
		}
	}
	return string(runes)
}

// HasUnknownLine reports whether a whole line of text is unknown. In a script
// or a unit file, such a line may change what all the others do.
func HasUnknownLine(text string) bool { return strings.Contains("\n"+text+"\n", "\n"+Unknown+"\n") }
