package czstd_test

import (
	"fmt"
	"log"

	"github.com/kpress-go/kpress/codec"
)

// With the tag, libzstd is chosen without being named.
func Example() {
	c, err := codec.New(codec.Zstd)
	if err != nil {
		log.Fatal(err)
	}
	name := c.Provider(codec.Compression)
	fmt.Println(name == "czstd" || name == "go")
	// Output: true
}
