package chart

import (
	"encoding/xml"
	"math"
	"slices"
	"strings"
	"testing"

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
		Texts []string `xml:"text"`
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

func TestResultsThatCannotBePlottedAreLeftOut(t *testing.T) {
	for _, speed := range []float64{0, math.NaN(), math.Inf(1)} {
		var out strings.Builder
		err := SVG(&out, "", []bench.Result{{Codec: codec.Gzip, Provider: "odd", Speed: speed, Ratio: 5}})
		if svg := out.String(); err != nil || strings.Contains(svg, "odd") || strings.Contains(svg, "NaN") {
			t.Errorf("speed %v: error %v, chart %s", speed, err, svg)
		}
	}
}

func TestLabelsOfOneCrowdedCornerStayApart(t *testing.T) {
	bounds := box{max: point{width, height}}
	at := point{width - 10, 10}
	taken := []box{around(at, markRadius, markRadius)}
	for range 12 {
		b, _ := place(at, point{50, 10}, bounds, taken, nil)
		if b.max.x > width || b.min.y < 0 || slices.ContainsFunc(taken, b.overlaps) {
			t.Fatalf("label %d at %v is off the chart or on one of %v", len(taken), b, taken)
		}
		taken = append(taken, b)
	}
}
