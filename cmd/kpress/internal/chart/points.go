package chart

import (
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/kpress-go/kpress/bench"
)

// points plots results, each with a label that avoids the others.
type points []bench.Result

// DataRange implements plot.DataRanger. It leaves room for the labels.
func (ps points) DataRange() (xmin, xmax, ymin, ymax float64) {
	xmin, ymin = math.Inf(1), math.Inf(1)
	for _, r := range ps {
		xmin, xmax = min(xmin, r.Speed), max(xmax, r.Speed)
		ymin, ymax = min(ymin, r.Ratio), max(ymax, r.Ratio)
	}
	room := max((ymax-ymin)/12, ymax/50)
	return xmin / 1.3, xmax * 1.4, ymin - room, ymax + room
}

// Plot implements plot.Plotter.
func (ps points) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	places := make([]vg.Point, len(ps))
	var taken []vg.Rectangle
	for i, r := range ps {
		places[i] = vg.Point{X: x(r.Speed), Y: y(r.Ratio)}
		taken = append(taken, around(places[i], markRadius+1))
	}
	peer := 0
	for i, r := range ps {
		if r.Default && r.Level == 0 && r.Provider == bench.FranzGo {
			peer = i
		} else if r.Default && r.Level == 0 {
			c.StrokeLines(draw.LineStyle(link(colours[r.Codec])), []vg.Point{places[peer], places[i]})
		}
	}
	for i, r := range ps {
		style := text.Style{Color: colours[r.Codec], Font: sans(9), Handler: p.TextHandler, XAlign: text.XCenter, YAlign: text.YCenter}
		size := vg.Point{X: style.Width(label(r)) + 3, Y: style.Font.Size + 1}
		box, far := place(places[i], size, c.Rectangle, taken, places)
		taken = append(taken, box)
		if far {
			c.StrokeLines(draw.LineStyle{Color: style.Color, Width: 0.4}, []vg.Point{places[i], nearest(box, places[i])})
		}
		c.FillText(style, box.Min.Add(size.Scale(0.5)), label(r))
		c.DrawGlyph(draw.GlyphStyle(newMark(style.Color, r.Provider)), places[i])
	}
}

// place returns the nearest box of the given size beside at that lies in bounds
// and is not taken, and whether it is far enough off to need a pointer.
func place(at, size vg.Point, bounds vg.Rectangle, taken []vg.Rectangle, marks []vg.Point) (box vg.Rectangle, far bool) {
	sides := []vg.Point{{X: 1}, {X: -1}, {Y: 1}, {Y: -1}, {X: 1, Y: 1}, {X: 1, Y: -1}, {X: -1, Y: 1}, {X: -1, Y: -1}}
	const near = markRadius + 2
	for gap := vg.Length(near); gap < height/2; gap += 7 {
		for _, side := range sides {
			box.Min = vg.Point{X: at.X + side.X*(gap+size.X/2) - size.X/2, Y: at.Y + side.Y*(gap+size.Y/2) - size.Y/2}
			box.Max = box.Min.Add(size)
			free := box.Min.X >= bounds.Min.X && box.Min.Y >= bounds.Min.Y && box.Max.X <= bounds.Max.X && box.Max.Y <= bounds.Max.Y
			for _, other := range taken {
				free = free && !overlap(box, other)
			}
			far = gap > near || side.X != 0 && side.Y != 0
			for _, other := range marks {
				// With no pointer, a label is read as belonging to the closest mark.
				free = free && (far || other == at || distance(box, other) > near+2)
			}
			if free {
				return box, far
			}
		}
	}
	return vg.Rectangle{Min: at, Max: at.Add(size)}, false
}

// nearest returns the point of box that is closest to p.
func nearest(box vg.Rectangle, p vg.Point) vg.Point {
	return vg.Point{X: min(max(p.X, box.Min.X), box.Max.X), Y: min(max(p.Y, box.Min.Y), box.Max.Y)}
}

func distance(box vg.Rectangle, p vg.Point) float64 {
	d := p.Sub(nearest(box, p))
	return math.Hypot(float64(d.X), float64(d.Y))
}

func overlap(a, b vg.Rectangle) bool {
	return a.Min.X < b.Max.X && b.Min.X < a.Max.X && a.Min.Y < b.Max.Y && b.Min.Y < a.Max.Y
}

func around(at vg.Point, radius vg.Length) vg.Rectangle {
	corner := vg.Point{X: radius, Y: radius}
	return vg.Rectangle{Min: at.Sub(corner), Max: at.Add(corner)}
}
