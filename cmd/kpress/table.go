package main

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"
)

// A table lines up cells. Unlike text/tabwriter it aligns each column its own
// way, and can wrap the last.
type table struct {
	align string // '<' or '>' for each column
	rows  [][]string
}

func newTable(align string) *table { return &table{align: align} }

// row adds a row. One with no cells is a blank line.
func (t *table) row(cells ...string) { t.rows = append(t.rows, cells) }

// render wraps a left-aligned last column to the given width, unless that is 0.
func (t *table) render(width int) string {
	const gap, narrowest = 2, 24
	widths := make([]int, len(t.align))
	for _, row := range t.rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	var out strings.Builder
	for _, row := range t.rows {
		line := ""
		for i, cell := range row {
			indent := utf8.RuneCountInString(line)
			switch {
			case t.align[i] == '>':
				line += fmt.Sprintf("%*s", widths[i], cell)
			case i == len(widths)-1 && width-indent >= narrowest:
				line += strings.Join(wrap(cell, width-indent), "\n"+strings.Repeat(" ", indent))
			default:
				line += fmt.Sprintf("%-*s", widths[i], cell)
			}
			line += strings.Repeat(" ", gap)
		}
		out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return out.String()
}

// wrap breaks text between words into lines shorter than width, where it can.
func wrap(text string, width int) []string {
	var lines []string
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && utf8.RuneCountInString(lines[last]+word)+1 < width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

func orDash(s string) string { return cmp.Or(s, "-") }
