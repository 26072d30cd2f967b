package check

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/model"
	"github.com/hcloudautoscaler/hcloud-autoscaler/internal/text"
)

// WriteJSON writes the report for scripts.
func (r Report) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(r)
}

// ANSI colours.
const (
	red    = "1;31"
	green  = "1;32"
	yellow = "1;33"
)

// WriteText writes a table of the pools, their rules, the preview, the findings with errors first, and a verdict.
func (r Report) WriteText(w io.Writer, coloured bool) error {
	paint := func(colour, word string) string {
		if !coloured {
			return word
		}
		return "\x1b[" + colour + "m" + word + "\x1b[0m"
	}
	var out bytes.Buffer
	if err := r.writeTable(&out); err != nil {
		return err
	}
	for _, paragraph := range [][]string{r.ruleLines(), r.Preview.lines()} {
		for _, line := range paragraph {
			fmt.Fprintln(&out, text.Printable(line))
		}
		if len(paragraph) > 0 {
			out.WriteByte('\n')
		}
	}
	for _, group := range []struct {
		severity model.Severity
		colour   string
	}{{model.Error, red}, {model.Warning, yellow}} {
		for _, f := range r.Findings {
			if f.Severity != group.severity {
				continue
			}
			heading := string(f.Code)
			if f.Pool != "" {
				heading += " in pool " + text.Printable(f.Pool)
			}
			fmt.Fprintf(&out, "%s: %s\n  %s\n\n", paint(group.colour, string(f.Severity)), heading, text.Printable(f.Message))
		}
	}
	verdict := paint(green, "OK")
	if r.Failed() {
		verdict = paint(red, "FAILED")
	}
	fmt.Fprintf(&out, "%s: %s, %s, %s.", verdict, text.Count(len(r.Pools)+len(r.faulty), "pool"),
		text.Count(r.count(model.Error), "error"), text.Count(r.count(model.Warning), "warning"))
	if !r.Online {
		out.WriteString(" Not checked against Hetzner.")
	}
	out.WriteByte('\n')
	_, err := out.WriteTo(w)
	return err
}

func (r Report) writeTable(out *bytes.Buffer) error {
	pools := slices.Concat(r.Pools, r.faulty)
	if len(pools) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(start, online []string, image string) {
		if !r.Online {
			online = nil
		}
		cells := slices.Concat(start, online, []string{image})
		for i, cell := range cells {
			cells[i] = text.Printable(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	row([]string{"POOL", "STATE", "SIZE", "TYPE", "LOCATION"}, []string{"STOCK", "EACH", "AT MIN", "AT MAX"}, "IMAGE")
	for _, pool := range pools {
		start := []string{pool.Name, string(pool.State), fmt.Sprintf("%d-%d", pool.MinSize, pool.MaxSize)}
		for _, o := range slices.Concat([]Offering{pool.Offering}, pool.Fallbacks) {
			if o.tier > 0 {
				start[0] = "  fallback"
			}
			image := o.imageCell()
			if o.Skipped && pool.State != Stopped {
				image += ", skipped"
			}
			row(slices.Concat(start, []string{cmp.Or(o.ServerType, "-"), cmp.Or(o.Location, "-")}), o.onlineCells(), image)
			start = []string{"  or", "", ""}
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if r.Cost != nil {
		fmt.Fprintf(out, "\nPrices are net %s a month. The pools that can buy cost %.2f at their minimum sizes, and %.2f in the worst case, fallbacks and caps included.\n",
			text.Printable(r.Currency), r.Cost.AtMin, r.Cost.WorstCase)
	}
	out.WriteByte('\n')
	return nil
}

func (o Offering) onlineCells() []string {
	cells := []string{"-", "-", "-", "-"}
	if o.InStock != nil {
		cells[0] = map[bool]string{true: "yes", false: "no"}[*o.InStock]
	}
	if p := o.Price; p != nil {
		for i, amount := range []float64{p.Monthly, p.MonthlyAtMin, p.MonthlyAtMax} {
			cells[i+1] = strconv.FormatFloat(amount, 'f', 2, 64)
		}
	}
	return cells
}

func (o Offering) imageCell() string {
	image := o.ResolvedImage
	if image == nil {
		return cmp.Or(o.Image, "-")
	}
	if image.Name == "" || image.Name == o.Image {
		return fmt.Sprintf("%s (id %d)", o.Image, image.ID)
	}
	return fmt.Sprintf("%s (id %d, %s)", o.Image, image.ID, image.Name)
}
