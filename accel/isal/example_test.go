package isal_test

import (
	"fmt"
	"log"

	"github.com/kpress-go/kpress/codec"
)

// A program built without the tag, or run without the library, uses the next provider.
func Example() {
	c, err := codec.New(codec.Gzip, codec.WithAllowedProviders("isal"))
	if err != nil {
		log.Fatal(err)
	}
	chain := c.Stats().Compress
	fmt.Println("last resort:", chain[len(chain)-1].Name)
	// Output: last resort: go
}
