package accel_test

import (
	"fmt"
	"log"

	"github.com/golang/snappy"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/codec"
)

type mySnappy struct{}

func (mySnappy) Compress(dst, src []byte) ([]byte, error) {
	return append(dst, snappy.Encode(nil, src)...), nil
}

// A package would pass its Provider to accel.Register, in its init function.
func ExampleProvider() {
	p := accel.Provider{
		Name:             "mine",
		Type:             accel.Snappy,
		CompressPriority: accel.PriorityLibrary,
		NewCompressor:    func(int) (accel.Compressor, error) { return mySnappy{}, nil },
	}
	c, err := codec.New(codec.Snappy, codec.WithExtraProvider(p))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(c.Provider(codec.Compression), c.Provider(codec.Decompression))
	// Output: mine go
}
