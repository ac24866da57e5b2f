package kafkago_test

import (
	"fmt"
	"log"

	"github.com/kpress-go/kpress/adapter/kafkago"
	"github.com/kpress-go/kpress/codec"
)

// The folder examples/kafkago has a whole program that uses kafka-go itself.
func Example() {
	var codecs [5]kafkago.Codec // stands in for kafka-go's compress.Codecs

	set, err := codec.NewSet(codec.Gzip)
	if err != nil {
		log.Fatal(err)
	}
	if err := kafkago.Install(codecs[:], set); err != nil {
		log.Fatal(err)
	}

	for _, c := range codecs[1:] {
		fmt.Println(c.Code(), c.Name())
	}
	// Output:
	// 1 gzip
	// 2 snappy
	// 3 lz4
	// 4 zstd
}
