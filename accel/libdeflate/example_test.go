package libdeflate_test

import (
	"fmt"
	"log"

	"github.com/kpress-go/kpress/codec"
)

// Setting a level is what brings libdeflate in for compression.
func Example() {
	c, err := codec.New(codec.Gzip, codec.WithLevel(6))
	if err != nil {
		log.Fatal(err)
	}
	packed, err := c.Compress(nil, make([]byte, 16<<10))
	fmt.Println(len(packed) < 100, err)
	// Output: true <nil>
}
