package codec_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/kpress-go/kpress/codec"
)

func Example() {
	c, err := codec.New(codec.Gzip)
	if err != nil {
		log.Fatal(err)
	}
	packed, err := c.Compress(nil, []byte("a batch of records"))
	if err != nil {
		log.Fatal(err)
	}
	batch, err := c.Decompress(nil, packed)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n", batch)

	_, err = c.Decompress(nil, packed[:len(packed)-1])
	fmt.Println(errors.Is(err, codec.ErrCorrupt))
	// Output:
	// a batch of records
	// true
}

func ExampleNewSet() {
	set, err := codec.NewSet(codec.Zstd,
		codec.WithLevel(3), // for zstd, which is produced
		codec.For(codec.Gzip, codec.WithProvider("go")), // for gzip, which may be consumed
		codec.WithMaxDecompressedSize(16<<20),           // for all
	)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(set.Producer().Type(), set.Codec(codec.Gzip).Provider(codec.Decompression))
	// Output: zstd go
}

func ExampleCodec_Stats() {
	c, err := codec.New(codec.LZ4)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := c.Compress(nil, make([]byte, 4096)); err != nil {
		log.Fatal(err)
	}
	for _, p := range c.Stats().Compress {
		fmt.Println(p.Name, p.Batches, p.BytesIn, p.Fallbacks)
	}
	// Output: go 1 4096 0
}
