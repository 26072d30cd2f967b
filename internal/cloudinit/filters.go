package cloudinit

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

// The filters cover what scripts use to unpack a file or to pick a word out of
// a status. Any other use yields unknown text.

var (
	awkPrint = regexp.MustCompile(`^\s*(?:/([^/]*)/)?\s*\{\s*print\s+\$(\d+|NF)\s*(?:;\s*exit\s*)?;?\s*\}\s*$`)
	jqQuery  = regexp.MustCompile(`^\s*((?:\.[\w"\[\]-]+)+)\s*(?:(==|!=)\s*("[^"]*"|null))?\s*$`)
	jqKey    = regexp.MustCompile(`[\w-]+`)
)

// filterOptions lists, for each filter, the options that take a value.
var filterOptions = map[string]string{
	"cat": "", "base64": "-w", "gunzip": "", "gzip": "", "zcat": "", "tr": "", "wc": "", "jq": "",
	"head": "-n -c", "tail": "-n -c", "cut": "-d -f -c", "awk": "-F -v",
	"sed": "-e -f --expression", "grep": grepOptions, "egrep": grepOptions, "fgrep": grepOptions,
}

func (in *interp) filter(st *state, args []string) (status, bool) {
	valued, ok := filterOptions[args[0]]
	if !ok {
		return status{}, false
	}
	opts, names := mixedOptions(args[1:], valued)
	program := opts.values("-e --expression --regexp")
	switch {
	case args[0] == "tr":
		program, names = names, nil
	case among(args[0], "awk jq"), among(args[0], "sed grep egrep fgrep") && len(program) == 0:
		program, names = []string{at(names, 0)}, from(names, 1)
	}
	if args[0] == "sed" && opts.has("-i --in-place") {
		in.sedInPlace(st, opts, program, names)
		return likely, true
	}
	if len(names) == 0 {
		names = []string{"-"}
	}
	text, exists := "", passed
	for _, name := range names {
		content, found := in.read(st, name)
		if text, exists = text+content, exists.and(found); len(text) > maxText {
			text = hole
		}
	}
	in.budget.spend(len(text) / 16)
	result, input := passed, text
	switch args[0] {
	case "cat":
	case "grep", "egrep", "fgrep":
		text, result = in.grep(st, args[0], opts, program, text)
	case "sed":
		text = in.sed(opts, program, text)
	case "jq":
		text, result = jq(opts, program[0], text)
	default:
		if text = in.plainFilter(args[0], opts, program, text); !known(text) {
			result = likely
		}
	}
	if word, ok := statusWord(program, input); ok && !known(text) {
		text = word
	}
	in.print(st, text)
	return result.and(exists), true
}

func (in *interp) plainFilter(tool string, opts options, program []string, text string) string {
	if tool == "tail" && text == logStart {
		if opts.has("-f -F --follow") {
			return followedLog
		}
		return text
	}
	if !known(text) && !strings.HasPrefix(text, "\x1f\x8b") {
		return hole + "\n"
	}
	out, ok := "", false
	switch tool {
	case "base64":
		if opts.has("-d --decode") {
			out, ok = looseBase64(text)
		}
	case "gunzip", "zcat", "gzip":
		out, ok = in.budget.gunzip(text)
	case "wc":
		out, ok = strconv.Itoa(strings.Count(text, "\n"))+"\n", opts.has("-l")
	case "head", "tail":
		out, ok = headOrTail(tool, opts, lines(text))
	case "tr":
		if among(at(program, 0)+at(program, 1), "[:upper:][:lower:] A-Za-z") {
			return strings.ToLower(text)
		}
		set := strings.NewReplacer("[:space:]", " \t\r\n", "[:blank:]", " \t").Replace(backslashes(at(program, 0)))
		ok = opts.has("-d") && len(opts) == 1 && len(set) < 16 && !strings.ContainsAny(set, "[-"+hole)
		out = strings.Map(func(r rune) rune {
			if ok && strings.ContainsRune(set, r) {
				return -1
			}
			return r
		}, text)
	case "cut":
		out, ok = cut(opts, text)
	case "awk":
		out, ok = in.awk(opts.value("-F"), program[0], text)
	}
	if !ok {
		return hole + "\n"
	}
	return out
}

func headOrTail(tool string, opts options, all []string) (string, bool) {
	count := opts.value("-n")
	if opts.has("-1") {
		count = "1"
	}
	n, err := strconv.Atoi(count)
	if err != nil || n < 0 || len(opts) > 1 || count[0] == '+' {
		return "", false
	}
	if n = min(n, len(all)); tool == "head" {
		return unlines(all[:n]), true
	}
	return unlines(all[len(all)-n:]), true
}

func cut(opts options, text string) (string, bool) {
	number, toEnd := strings.CutSuffix(opts.value("-f"), "-")
	n, err := strconv.Atoi(number)
	delimiter := opts.value("-d")
	if err != nil || n < 1 || len(delimiter) != 1 {
		return "", false
	}
	all := lines(text)
	for i, line := range all {
		if fields := strings.Split(line, delimiter); len(fields) > 1 && toEnd {
			all[i] = strings.Join(from(fields, n-1), delimiter)
		} else if len(fields) > 1 {
			all[i] = at(fields, n-1)
		}
	}
	return unlines(all), true
}

func (in *interp) awk(separator, program, text string) (string, bool) {
	match := awkPrint.FindStringSubmatch(program)
	if match == nil {
		return "", false
	}
	selects, splits := in.compile(match[1]), in.compile(separator)
	if !in.afford(selects, text) || !in.afford(splits, text) {
		return "", false
	}
	var out []string
	for _, line := range lines(text) {
		if !selects.MatchString(line) {
			continue
		}
		fields := strings.Fields(line)
		if strings.TrimSpace(separator) != "" {
			fields = splits.Split(line, -1)
		}
		n, err := strconv.Atoi(match[2])
		if err != nil {
			n = len(fields)
		}
		out = append(out, at(append([]string{line}, fields...), n))
		if strings.Contains(program, "exit") {
			break
		}
	}
	return unlines(out), true
}

// jq handles a path, or comparisons of paths with a string or null that "or" joins.
func jq(opts options, query, text string) (string, status) {
	if first, rest, ok := strings.Cut(query, " or "); ok && len(query) < maxPattern {
		if out, result := jq(opts, first, text); out != "false\n" {
			return out, result
		}
		return jq(opts, rest, text)
	}
	match := jqQuery.FindStringSubmatch(query)
	if match == nil || !known(text) || len(text) > maxPattern {
		return hole + "\n", undecided
	}
	if text == "" {
		return "", truth(!opts.has("-e --exit-status"))
	}
	value := json.RawMessage(text)
	for _, key := range jqKey.FindAllString(match[1], maxLinks) {
		var object map[string]json.RawMessage
		if json.Unmarshal(value, &object) != nil {
			return hole + "\n", undecided
		}
		if value = object[key]; value == nil {
			return hole + "\n", undecided
		}
	}
	out := string(value)
	if match[2] != "" {
		out = strconv.FormatBool((out == match[3]) == (match[2] == "=="))
	}
	result := truth(!opts.has("-e --exit-status") || !among(out, "false null"))
	if opts.has("-r --raw-output") {
		out = strings.Trim(out, `"`)
	}
	return out + "\n", result
}
