package chart

import (
	"encoding/xml"
	"fmt"
	"strings"
	"unicode"
)

// A point is a place on the page. Y grows downwards.
type point struct{ x, y float64 }

// Where a text lies relative to its point.
const (
	alignLeft   = "start"
	alignCentre = "middle"
	alignRight  = "end"
)

// A canvas collects SVG elements.
type canvas struct{ strings.Builder }

func (c *canvas) printf(format string, args ...any) { fmt.Fprintf(c, format+"\n", args...) }

func (c *canvas) begin() {
	c.printf(`<?xml version="1.0" encoding="UTF-8"?>`)
	// These fonts share their widths, which textWidth relies on.
	c.printf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]dpt" height="%[2]dpt" viewBox="0 0 %[1]d %[2]d" `+
		`font-family="Liberation Sans,Arial,Helvetica,sans-serif">`, width, height)
	c.printf(`<rect width="%d" height="%d" fill="#fff"/>`, width, height)
}

func (c *canvas) end() { c.printf(`</svg>`) }

func (c *canvas) line(from, to point, colour string, thickness float64) {
	c.printf(`<path d="M%.1f %.1fL%.1f %.1f" stroke="%s" stroke-width="%g"/>`, from.x, from.y, to.x, to.y, colour, thickness)
}

func (c *canvas) dashedLine(from, to point, colour string) {
	c.printf(`<path d="M%.1f %.1fL%.1f %.1f" stroke="%s" stroke-width="0.7" stroke-dasharray="2"/>`, from.x, from.y, to.x, to.y, colour)
}

func (c *canvas) disc(at point, colour string) {
	c.printf(`<circle cx="%.1f" cy="%.1f" r="%d" fill="%s"/>`, at.x, at.y, markRadius, colour)
}

func (c *canvas) hollowSquare(at point, colour string) {
	const half = markRadius + 0.5
	c.printf(`<rect x="%.1f" y="%.1f" width="%[3]g" height="%[3]g" fill="none" stroke="%s" stroke-width="1.3"/>`,
		at.x-half, at.y-half, 2*half, colour)
}

// text writes s with its middle at the height of at.
func (c *canvas) text(at point, size float64, align, colour, s string) {
	c.printf(`<text x="%.1f" y="%.1f" font-size="%g" text-anchor="%s" fill="%s">%s</text>`,
		at.x, at.y+0.35*size, size, align, colour, escape(s))
}

// upwardText writes s from bottom to top, centred on at.
func (c *canvas) upwardText(at point, size float64, s string) {
	c.printf(`<text transform="translate(%.1f %.1f) rotate(-90)" font-size="%g" text-anchor="middle">%s</text>`,
		at.x+0.35*size, at.y, size, escape(s))
}

// escape makes s safe as an element's content, and replaces what is not printable.
func escape(s string) string {
	printable := strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return unicode.ReplacementChar
		}
		return r
	}, s)
	var out strings.Builder
	_ = xml.EscapeText(&out, []byte(printable)) // a Builder never fails
	return out.String()
}

// textWidth estimates the width of a label from Helvetica's letter widths.
func textWidth(s string, size float64) float64 {
	ems := 0.0
	for _, r := range s {
		switch {
		case strings.ContainsRune(" -fijlrt", r):
			ems += 0.3
		case r == 'm' || r == 'w':
			ems += 0.83
		default:
			ems += 0.56
		}
	}
	return ems * size
}
