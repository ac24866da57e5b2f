package chart

import (
	"encoding/xml"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/plot/vg"

	"github.com/kpress-go/kpress/bench"
	"github.com/kpress-go/kpress/codec"
)

func TestSVGKeepsTextAsText(t *testing.T) {
	results := []bench.Result{
		{Codec: codec.Gzip, Provider: bench.FranzGo, Speed: 100, Ratio: 5},
		{Codec: codec.Gzip, Provider: "go", Level: 6, Speed: 100, Ratio: 5},
	}
	var out strings.Builder
	if err := SVG(&out, `<b>"a" & $b$</b>`+"\x00\xff", results); err != nil {
		t.Fatal(err)
	}
	var svg struct {
		Texts []string `xml:"g>text"`
	}
	if err := xml.Unmarshal([]byte(out.String()), &svg); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`<b>"a" & $b$</b>` + "\ufffd\ufffd", "go L6", "gzip", "100"} {
		if !slices.Contains(svg.Texts, want) {
			t.Errorf("no %q in %q", want, svg.Texts)
		}
	}
}

func TestLabelsOfOneCrowdedCornerStayApart(t *testing.T) {
	bounds := vg.Rectangle{Max: vg.Point{X: width, Y: height}}
	at := vg.Point{X: width - 10, Y: 10}
	taken := []vg.Rectangle{around(at, markRadius)}
	for range 12 {
		box, _ := place(at, vg.Point{X: 50, Y: 10}, bounds, taken, nil)
		if box.Max.X > width || box.Min.Y < 0 || slices.ContainsFunc(taken, func(other vg.Rectangle) bool { return overlap(box, other) }) {
			t.Fatalf("label %d at %v is off the chart or on one of %v", len(taken), box, taken)
		}
		taken = append(taken, box)
	}
}
