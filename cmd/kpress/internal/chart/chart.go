// Package chart draws compression speed against ratio, as SVG.
package chart

import (
	"io"
	"math"
	"slices"

	"github.com/kpress-go/kpress/bench"
	"github.com/kpress-go/kpress/codec"
)

const (
	width, height = 760, 500
	legendWidth   = 118
	markRadius    = 4

	black = "#000"
	grey  = "#404040"
)

// colours are Okabe and Ito's, which colour-blind readers can tell apart.
var colours = map[codec.Type]string{
	codec.Gzip:   "#d55e00",
	codec.Zstd:   "#0072b2",
	codec.LZ4:    "#009e73",
	codec.Snappy: "#cc79a7",
}

// SVG writes a chart of results, which are grouped by codec, to w. It leaves out
// results whose speed or ratio is not a positive number.
func SVG(w io.Writer, title string, results []bench.Result) error {
	results = slices.DeleteFunc(slices.Clone(results), func(r bench.Result) bool {
		return !plottable(r.Speed) || !plottable(r.Ratio)
	})
	a := newAxes(box{point{64, 42}, point{width - legendWidth, height - 52}}, results)

	var c canvas
	c.begin()
	c.text(point{(a.area.min.x + a.area.max.x) / 2, 20}, 13, alignCentre, black, title)
	a.draw(&c)
	drawPoints(&c, a, results)
	drawLegend(&c, point{a.area.max.x + 24, a.area.min.y + 6}, results)
	c.end()
	_, err := io.WriteString(w, c.String())
	return err
}

func plottable(v float64) bool { return v > 0 && !math.IsInf(v, 1) }

// drawLegend draws the key downwards from at, the centre of its first mark.
func drawLegend(c *canvas, at point, results []bench.Result) {
	const rowHeight = 17
	caption := func(s string) {
		c.text(point{at.x + 14, at.y}, 11, alignLeft, black, s)
		at.y += rowHeight
	}
	for i, r := range results {
		if i == 0 || r.Codec != results[i-1].Codec {
			c.disc(at, colours[r.Codec])
			caption(r.Codec.String())
		}
	}
	at.y += rowHeight
	c.disc(at, grey)
	caption("kpress")
	c.hollowSquare(at, grey)
	caption(bench.FranzGo)
	c.dashedLine(point{at.x - 9, at.y}, point{at.x + 9, at.y}, grey)
	caption("the defaults")
	caption("L6: level 6")
}
