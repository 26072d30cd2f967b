package statusview

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
)

// page collects the output. All text passes through escape, since names and
// messages come from users and from Hetzner.
type page struct{ bytes.Buffer }

func (p *page) linef(format string, args ...any) {
	p.WriteString(escape(fmt.Sprintf(format, args...)) + "\n")
}

// table prints rows under a header, after an empty line. Without rows it prints nothing.
func (p *page) table(indent string, header []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{header}, rows...) {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = escape(cell)
		}
		fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	_ = columns.Flush() // A strings.Builder takes every write.
	p.WriteString("\n")
	for line := range strings.Lines(aligned.String()) {
		p.WriteString(indent + strings.TrimRight(line, " \n") + "\n")
	}
}

// escape spells out the characters that a terminal would act on.
func escape(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}
