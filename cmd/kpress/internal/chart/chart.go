// Package chart draws compression speed against ratio.
package chart

import (
	"fmt"
	"image/color"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/kpress-go/kpress/bench"
	"github.com/kpress-go/kpress/codec"
)

const (
	width, height = 760, 500
	margin        = 14
	legendWidth   = 104
	markRadius    = 4
)

// colours are Okabe and Ito's, which colour-blind readers can tell apart.
var colours = map[codec.Type]color.Color{
	codec.Gzip:   color.RGBA{0xd5, 0x5e, 0x00, 0xff},
	codec.Zstd:   color.RGBA{0x00, 0x72, 0xb2, 0xff},
	codec.LZ4:    color.RGBA{0x00, 0x9e, 0x73, 0xff},
	codec.Snappy: color.RGBA{0xcc, 0x79, 0xa7, 0xff},
}

// SVG writes a chart of results, which are grouped by codec, to w.
func SVG(w io.Writer, title string, results []bench.Result) error {
	p := plot.New()
	p.Title.Text, p.Title.Padding = plainText(title), 10
	p.Y.Label.Text = "Compression ratio: smaller batches above"
	p.X.Scale, p.X.Tick.Marker = plot.LogScale{}, plot.TickerFunc(speedTicks)
	p.Y.Label.Padding = 6
	p.X.Padding, p.Y.Padding = 0, 0
	for style, size := range map[*text.Style]vg.Length{
		&p.Title.TextStyle: 13, &p.X.Label.TextStyle: 11, &p.Y.Label.TextStyle: 11, &p.X.Tick.Label: 10, &p.Y.Tick.Label: 10,
	} {
		style.Font = sans(size)
	}
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{0xe6}, color.Gray{0xe6}
	p.Add(grid, points(results))

	svg := vgsvg.New(width, height)
	page := draw.New(svg)
	page.SetColor(color.White)
	page.Fill(page.Path())
	p.Draw(draw.Crop(page, margin, -margin-legendWidth, 2.5*margin, -margin))
	// As an axis label on a log scale, this would cost the plot a fifth of its width.
	page.FillText(p.X.Label.TextStyle, vg.Point{X: (width - legendWidth) / 2, Y: margin},
		"Compression speed, MB per second of CPU (log scale): faster to the right")
	key := legend(results)
	key.Draw(draw.Crop(page, width-legendWidth, 0, 0, -3*margin))

	var out strings.Builder
	if _, err := svg.WriteTo(&out); err != nil {
		return err
	}
	// The canvas names one font. These others have the same widths.
	const style = `style="font-family:Liberation Sans`
	_, err := io.WriteString(w, strings.ReplaceAll(out.String(), style, style+",Arial,Helvetica,sans-serif"))
	return err
}

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

// plainText replaces what XML cannot hold. The canvas escapes the rest.
func plainText(s string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return unicode.ReplacementChar
		}
		return r
	}, s)
}

// speedTicks marks 1, 2 and 5 times each power of ten, or every multiple on a short axis.
func speedTicks(lowest, highest float64) []plot.Tick {
	steps := []float64{1, 2, 5}
	if highest < 10*lowest {
		steps = []float64{1, 1.5, 2, 3, 4, 5, 6, 8}
	}
	var ticks []plot.Tick
	for power := int(math.Floor(math.Log10(lowest))); math.Pow10(power) <= highest; power++ {
		for _, step := range steps {
			if v := step * math.Pow10(power); v >= lowest && v <= highest {
				ticks = append(ticks, plot.Tick{Value: v, Label: strconv.FormatFloat(v, 'g', 6, 64)})
			}
		}
	}
	return ticks
}

// A mark is a point's glyph: a disc for kpress and a hollow square for franz-go.
type mark draw.GlyphStyle

func newMark(c color.Color, provider string) mark {
	if provider == bench.FranzGo {
		return mark{Color: c, Radius: markRadius + 1.5, Shape: hollowSquare{}}
	}
	return mark{Color: c, Radius: markRadius, Shape: draw.CircleGlyph{}}
}

// Thumbnail implements plot.Thumbnailer.
func (m mark) Thumbnail(c *draw.Canvas) { c.DrawGlyph(draw.GlyphStyle(m), c.Center()) }

// hollowSquare is draw.SquareGlyph with a heavier line.
type hollowSquare struct{}

func (hollowSquare) DrawGlyph(c *draw.Canvas, style draw.GlyphStyle, at vg.Point) {
	c.SetLineStyle(draw.LineStyle{Color: style.Color, Width: 1.3})
	c.Stroke(around(at, style.Radius-1).Path())
}

func legend(results []bench.Result) plot.Legend {
	key := plot.NewLegend()
	key.Top, key.Left, key.Padding = true, true, 5
	key.TextStyle.Font = sans(11)
	for i, r := range results {
		if i == 0 || r.Codec != results[i-1].Codec {
			key.Add(r.Codec.String(), newMark(colours[r.Codec], ""))
		}
	}
	key.Add("")
	key.Add("kpress", newMark(color.Gray{0x40}, ""))
	key.Add(bench.FranzGo, newMark(color.Gray{0x40}, bench.FranzGo))
	key.Add("the defaults", link(color.Gray{0x40}))
	key.Add("L6: level 6")
	return key
}

// A dashed is the line from franz-go's default to kpress's.
type dashed draw.LineStyle

func link(c color.Color) dashed { return dashed{Color: c, Width: 0.7, Dashes: []vg.Length{2, 2}} }

// Thumbnail implements plot.Thumbnailer.
func (d dashed) Thumbnail(c *draw.Canvas) {
	c.StrokeLine2(draw.LineStyle(d), c.Min.X, c.Center().Y, c.Max.X, c.Center().Y)
}

func label(r bench.Result) string {
	if r.Level == 0 {
		return r.Provider
	}
	return fmt.Sprintf("%s L%d", r.Provider, r.Level)
}
