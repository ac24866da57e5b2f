package serde_test

import (
	"fmt"
	"strconv"

	"github.com/kpress-go/kpress/serde"
)

func Example() {
	data, _ := serde.Int32().Serialize("counts", 258)
	fmt.Printf("% x\n", data)

	_, err := serde.Int64().Deserialize("counts", data)
	fmt.Println(err)
	// Output:
	// 00 00 01 02
	// serde: invalid data: int64 takes 8 bytes, not 4
}

func ExampleNullable() {
	names := serde.Nullable(serde.String())
	tombstone, _ := names.Serialize("names", nil)
	empty, _ := names.Serialize("names", new(""))
	fmt.Printf("%#v %#v\n", tombstone, empty)
	// Output: []byte(nil) []byte{}
}

func ExampleNew() {
	decimal := serde.New(
		func(n int) ([]byte, error) { return strconv.AppendInt(nil, int64(n), 10), nil },
		func(data []byte) (int, error) { return strconv.Atoi(string(data)) },
	)
	data, _ := decimal.Serialize("counts", 258)
	fmt.Printf("%s\n", data)
	// Output: 258
}
