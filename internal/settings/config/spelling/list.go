package spelling

import (
	"regexp"
	"slices"
	"strings"
)

var (
	listSeparator = regexp.MustCompile(`[,;\r\n]`)
	// shortName is the form of every server type and location.
	shortName = regexp.MustCompile(`(?i)^[a-z]{2,3}\d{0,2}$`)
)

// List splits a list that was written as one string, with or without brackets.
// Commas, semicolons and line breaks separate the items.
func List(text string) []string {
	text = strings.TrimSpace(text)
	bracketed := strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]")
	if bracketed {
		text = text[1 : len(text)-1]
	}
	var items []string
	for _, item := range listSeparator.Split(text, -1) {
		item = strings.TrimSpace(item)
		if bracketed {
			item = strings.Trim(item, `"'`)
		}
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

// Names is List for server types and locations, which spaces and slashes separate too.
// Any other text stays whole, because it may be a stray line of user data.
func Names(text string) []string {
	var names []string
	for _, item := range List(text) {
		words := strings.Fields(strings.ReplaceAll(item, "/", " "))
		if slices.ContainsFunc(words, func(word string) bool { return !shortName.MatchString(word) }) {
			words = []string{item}
		}
		names = append(names, words...)
	}
	return names
}
