package qat_test

import (
	"fmt"
	"log"

	"github.com/kpress-go/kpress/codec"
)

// The same program runs with a device and without one. Where qat is
// unavailable, the Codec logs why and uses the next provider.
func Example() {
	c, err := codec.New(codec.Gzip, codec.WithProvider("qat"))
	if err != nil {
		log.Fatal(err)
	}
	compressed, err := c.Compress(nil, make([]byte, 16<<10))
	if err != nil {
		log.Fatal(err)
	}
	batch, err := c.Decompress(nil, compressed)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(batch))
	// Output: 16384
}
