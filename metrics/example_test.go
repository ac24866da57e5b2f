package metrics_test

import (
	"fmt"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/metrics"
)

func Example() {
	set, err := codec.NewSet(codec.Zstd) // or a Producer's Codecs()
	if err != nil {
		panic(err)
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics.NewSetCollector(set))

	families, err := registry.Gather() // promhttp.HandlerFor serves them
	if err != nil {
		panic(err)
	}
	for _, family := range families {
		fmt.Println(family.GetName())
	}
	// Output:
	// kpress_codec_batches_total
	// kpress_codec_failures_total
	// kpress_codec_fallbacks_total
	// kpress_codec_input_bytes_total
	// kpress_codec_output_bytes_total
	// kpress_codec_rejected_batches_total
	// kpress_codec_resting
}
