package chart

import (
	"fmt"
	"math"

	"github.com/kpress-go/kpress/bench"
)

// drawPoints plots results, each with a label that avoids the others. A dashed
// line leads from franz-go's default to kpress's.
func drawPoints(c *canvas, a axes, results []bench.Result) {
	const labelSize = 9
	marks := make([]point, len(results))
	var taken []box
	peer := 0
	for i, r := range results {
		marks[i] = point{a.x(r.Speed), a.y(r.Ratio)}
		taken = append(taken, around(marks[i], markRadius+1, markRadius+1))
		switch {
		case !r.Default || r.Level != 0:
		case r.Provider == bench.FranzGo:
			peer = i
		default:
			c.dashedLine(marks[peer], marks[i], colours[r.Codec])
		}
	}
	for i, r := range results {
		colour, text := colours[r.Codec], label(r)
		b, far := place(marks[i], point{textWidth(text, labelSize) + 3, labelSize + 1}, a.area, taken, marks)
		taken = append(taken, b)
		if far {
			c.line(marks[i], b.nearest(marks[i]), colour, 0.4)
		}
		c.text(point{(b.min.x + b.max.x) / 2, (b.min.y + b.max.y) / 2}, labelSize, alignCentre, colour, text)
		if r.Provider == bench.FranzGo {
			c.hollowSquare(marks[i], colour)
		} else {
			c.disc(marks[i], colour)
		}
	}
}

func label(r bench.Result) string {
	if r.Level == 0 {
		return r.Provider
	}
	return fmt.Sprintf("%s L%d", r.Provider, r.Level)
}

// place returns the nearest box of the given size beside at that lies in bounds
// and is not taken, and whether it is far enough off to need a pointer.
func place(at, size point, bounds box, taken []box, marks []point) (b box, far bool) {
	sides := []point{{1, 0}, {-1, 0}, {0, -1}, {0, 1}, {1, -1}, {1, 1}, {-1, -1}, {-1, 1}}
	const near = markRadius + 2
	for gap := float64(near); gap < height/2; gap += 7 {
		for _, side := range sides {
			b = around(point{at.x + side.x*(gap+size.x/2), at.y + side.y*(gap+size.y/2)}, size.x/2, size.y/2)
			free := bounds.contains(b)
			for _, other := range taken {
				free = free && !b.overlaps(other)
			}
			far = gap > near || side.x != 0 && side.y != 0
			for _, other := range marks {
				// With no pointer, a label is read as belonging to the closest mark.
				free = free && (far || other == at || b.distance(other) > near+2)
			}
			if free {
				return b, far
			}
		}
	}
	return box{at, point{at.x + size.x, at.y + size.y}}, false
}

// A box is a rectangle, from its top left corner to its bottom right.
type box struct{ min, max point }

func around(centre point, halfWidth, halfHeight float64) box {
	return box{point{centre.x - halfWidth, centre.y - halfHeight}, point{centre.x + halfWidth, centre.y + halfHeight}}
}

// nearest returns the point of b that is closest to p.
func (b box) nearest(p point) point {
	return point{min(max(p.x, b.min.x), b.max.x), min(max(p.y, b.min.y), b.max.y)}
}

func (b box) distance(p point) float64 {
	q := b.nearest(p)
	return math.Hypot(p.x-q.x, p.y-q.y)
}

func (b box) contains(other box) bool {
	return b.nearest(other.min) == other.min && b.nearest(other.max) == other.max
}

func (b box) overlaps(other box) bool {
	return b.min.x < other.max.x && other.min.x < b.max.x && b.min.y < other.max.y && other.min.y < b.max.y
}
