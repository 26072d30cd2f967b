package cloudinit

import (
	"regexp"
	"strings"
)

var (
	sedDelete    = regexp.MustCompile(`^/((?:[^/\\]|\\.)+)/\s*d$`)
	sedAppend    = regexp.MustCompile(`^/((?:[^/\\]|\\.)+)/\s*a\\?\s*(.+)$`)
	sedReference = regexp.MustCompile(`\\.|[&$]`)
)

func (in *interp) sedInPlace(st *state, opts options, program, names []string) {
	for _, name := range names {
		in.edit(st, name, func(f *file) {
			if edited := in.sed(opts, program, f.content); edited != hole+"\n" {
				f.content = edited
			} else {
				f.unsure = true
			}
		})
	}
}

// sed handles s/old/new/, /pattern/d and /pattern/a text.
func (in *interp) sed(opts options, program []string, text string) string {
	var commands []string
	for _, script := range program {
		if _, _, _, whole := sedCommand(strings.TrimSpace(script)); whole {
			commands = append(commands, script)
		} else {
			commands = append(commands, strings.Split(script, ";")...)
		}
	}
	if len(commands) > 1 && opts.has("-n --quiet") {
		return hole + "\n"
	}
	for _, command := range commands {
		expr, with, flags, ok := sedCommand(strings.TrimSpace(command))
		if !opts.has("-E -r --regexp-extended") {
			expr = extended(expr)
		}
		re := in.compile(expr)
		if !ok || !in.afford(re, text) || len(with) > maxPattern {
			return hole + "\n"
		}
		var out []string
		for _, line := range lines(text) {
			matches := re.MatchString(line)
			if matches && len(line)*len(with) > maxText {
				line = hole
			} else if matches {
				line = substituted(re, line, with, strings.Contains(flags, "g"))
			}
			if !in.budget.read(line) {
				return hole + "\n"
			}
			shown := !opts.has("-n --quiet") || matches && strings.Contains(flags, "p")
			if shown && (!matches || flags != "d") || line == hole {
				out = append(out, line)
			}
		}
		text = unlines(out)
	}
	return text
}

func substituted(re *regexp.Regexp, line, with string, everywhere bool) string {
	if everywhere {
		return re.ReplaceAllString(line, with)
	}
	match := re.FindStringSubmatchIndex(line)
	return line[:match[0]] + string(re.ExpandString(nil, with, line, match)) + line[match[1]:]
}

// sedCommand gives the replacement in Go's notation, and the flag d for a deletion.
func sedCommand(command string) (expr, with, flags string, ok bool) {
	if match := sedDelete.FindStringSubmatch(command); match != nil {
		return match[1], "", "d", true
	}
	if match := sedAppend.FindStringSubmatch(command); match != nil {
		return ".*" + strings.TrimSuffix(match[1], "$") + ".*", "${0}\n" + strings.ReplaceAll(backslashes(match[2]), "$", "$$"), "", true
	}
	if len(command) < 4 || command[0] != 's' {
		return "", "", "", false
	}
	delimiter := command[1:2]
	fields := strings.Split(strings.ReplaceAll(command[2:], `\`+delimiter, "\x00"), delimiter)
	if len(fields) != 3 || strings.Trim(fields[2], "gp") != "" {
		return "", "", "", false
	}
	with = sedReference.ReplaceAllStringFunc(strings.ReplaceAll(fields[1], "\x00", delimiter), func(token string) string {
		switch {
		case token == "&":
			return "${0}"
		case strings.HasSuffix(token, "$"):
			return "$$"
		case token == `\n`:
			return "\n"
		case '0' <= token[1] && token[1] <= '9':
			return "${" + token[1:] + "}"
		}
		return token[1:]
	})
	return strings.ReplaceAll(fields[0], "\x00", delimiter), with, fields[2], true
}
