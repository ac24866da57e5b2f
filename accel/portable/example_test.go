package portable_test

import (
	"fmt"
	"log"

	"github.com/kpress-go/kpress/codec"
)

// The second snappy provider is used only when it is named.
func Example() {
	c, err := codec.New(codec.Snappy, codec.RequireProvider("golang-snappy"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(c.Provider(codec.Compression))
	// Output: golang-snappy
}
