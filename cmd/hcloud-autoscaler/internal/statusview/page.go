package statusview

import (
	"bytes"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

// page collects the output. All text is made printable, since names and
// messages come from users and from Hetzner.
type page struct{ out bytes.Buffer }

func (p *page) linef(format string, args ...any) {
	p.out.WriteString(text.Printable(fmt.Sprintf(format, args...)) + "\n")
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
			cells[i] = text.Printable(cell)
		}
		fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	_ = columns.Flush() // A strings.Builder takes every write.
	p.out.WriteString("\n")
	for line := range strings.Lines(aligned.String()) {
		p.out.WriteString(indent + strings.TrimRight(line, " \n") + "\n")
	}
}
