package cloudinit

import (
	"strings"
	"unicode"
)

// hole stands for text that only the server knows. Being a private-use
// character, it survives YAML and shell parsing, so a script that is written
// with unknown pieces can still be followed.
const hole = "\uE000"

func known(text string) bool { return !strings.Contains(text, hole) }

// lines splits text at line feeds; a final one starts no new line.
func lines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

func unlines(list []string) string {
	if len(list) == 0 {
		return ""
	}
	return strings.Join(list, "\n") + "\n"
}

// among reports whether word is in a list that is separated by spaces.
func among(word, list string) bool {
	for item := range strings.FieldsSeq(list) {
		if item == word {
			return true
		}
	}
	return false
}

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
	runes := []rune(strings.ReplaceAll(name[:min(len(name), 4*maxNameLength)], hole, "*"))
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

// hasUnknownLine reports whether a whole line of text is unknown. In a script
// or a unit file, such a line may change what all the others do.
func hasUnknownLine(text string) bool { return strings.Contains("\n"+text+"\n", "\n"+hole+"\n") }
