package cloudinit

import (
	"cmp"
	"errors"
	"io"
	"regexp"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxParserFrames is far above what any real script needs.
const maxParserFrames = 10_000

var (
	errOverLimit = errors.New("too large or too deeply nested")

	// The parser is stricter than a shell, which judges some things only when it gets to
	// them. An error counts if it matches surelyBroken and not perhapsValid.
	surelyBroken = regexp.MustCompile(`reached EOF|must end with|must be followed by|can only (be used|immediately follow|contain words)`)
	perhapsValid = regexp.MustCompile(`here-document|\(\(|arithmetic|\$\{|expression|parameter`)

	// The parser refuses a null byte, and dash reads &> as two operators and goes on.
	forParser = strings.NewReplacer("\x00", "", "&>", " >")
)

// parse reads a script as bash, and failing that as POSIX shell. It returns the statements before the first
// error, which are those that a shell runs, and the line of that error if every shell stops there.
func parse(text string, b *budget) (stmts []*syntax.Stmt, brokenAt int, err error) {
	stmts, err = parseAs(syntax.LangBash, text, b)
	if err == nil {
		return stmts, 0, nil
	}
	if posix, err := parseAs(syntax.LangPOSIX, text, b); err == nil {
		return posix, 0, nil
	}
	if broken, ok := errors.AsType[syntax.ParseError](err); ok && isKnown(text) && surelyBroken.MatchString(broken.Text) && !perhapsValid.MatchString(broken.Text) {
		brokenAt = lineOf(broken.Pos)
	}
	return stmts, brokenAt, err
}

func parseAs(dialect syntax.LangVariant, text string, b *budget) (stmts []*syntax.Stmt, err error) {
	if !b.within(len(text) <= maxText) || !b.spend(20+len(text)/4) {
		return nil, errOverLimit
	}
	reader := shallowReader{strings.NewReader(strings.ToValidUTF8(forParser.Replace(text), "?"))}
	for s, problem := range syntax.NewParser(syntax.Variant(dialect)).StmtsSeq(reader) {
		err = cmp.Or(err, problem)
		if err == nil {
			stmts = append(stmts, s)
		}
	}
	b.within(!errors.Is(err, errOverLimit))
	return stmts, err
}

func lineOf(pos syntax.Pos) int { return int(pos.Line()) } //nolint:gosec // Bounded by the length of the text.

// shallowReader stops the parser, which recurses without a limit of its own,
// before a long run of opening brackets can exhaust the stack.
type shallowReader struct{ io.Reader }

func (r shallowReader) Read(buffer []byte) (int, error) {
	var caller [1]uintptr
	if runtime.Callers(maxParserFrames, caller[:]) > 0 {
		return 0, errOverLimit
	}
	return r.Reader.Read(buffer)
}
