package bench_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/kpress-go/kpress/bench"
	"github.com/kpress-go/kpress/codec"
)

func Example() {
	var values [][]byte
	for i := range 2000 {
		values = append(values, fmt.Appendf(nil, `{"order":%d,"status":"paid"}`, i))
	}
	report, err := bench.Run(context.Background(), []bench.Source{bench.NewSource(values, 16<<10)},
		bench.WithTypes(codec.LZ4), bench.WithDefaultsOnly(), bench.WithDuration(10*time.Millisecond))
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range report.Compress {
		// r.Speed and r.SpeedMultiple depend on the machine.
		fmt.Println(r.Codec, r.Provider, "halves the size:", r.Ratio > 2)
	}
	// Output:
	// lz4 franz-go halves the size: true
	// lz4 go halves the size: true
}
