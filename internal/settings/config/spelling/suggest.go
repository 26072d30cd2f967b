package spelling

import "strings"

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// Nearest returns the candidate that word most likely means, or "". Letter case
// and separators do not count, and the first of equals wins.
func Nearest(word string, candidates []string) string {
	const longestName = 256
	if word == "" || len(word) > longestName {
		return ""
	}
	a := normal(word)
	best, bestDistance := "", min(max(1, (len(a)+1)/3), 4)+1
	for _, candidate := range candidates {
		b := normal(candidate)
		if max(len(a)-len(b), len(b)-len(a)) >= bestDistance {
			continue
		}
		if d := distance(a, b); d < bestDistance && d < len(a) {
			best, bestDistance = candidate, d
		}
	}
	if best != "" {
		return best
	}
	// A name that lacks a prefix or a suffix is far by edits, yet plain to see.
	for _, candidate := range candidates {
		if b := normal(candidate); min(len(a), len(b)) >= 3 && (hasAffix(a, b) || hasAffix(b, a)) {
			return candidate
		}
	}
	return ""
}

// Hint is Nearest as the end of a message.
func Hint(word string, candidates []string) string {
	if nearest := Nearest(word, candidates); nearest != "" {
		return "; did you mean " + Quote(nearest) + "?"
	}
	return ""
}

func normal(name string) string { return separators.Replace(strings.ToLower(name)) }

func hasAffix(s, affix string) bool {
	return strings.HasPrefix(s, affix) || strings.HasSuffix(s, affix)
}

// distance counts edits, where swapping two neighbours is one.
func distance(a, b string) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range len(b) {
			replace := old[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, old[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}

// Within reports whether two names differ by so many edits at most.
func Within(edits int, a, b string) bool {
	return max(len(a)-len(b), len(b)-len(a)) <= edits && distance(a, b) <= edits
}
