package adopting

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/kpress-go/kpress/serde"
)

type Order struct {
	ID int `json:"id"`
}

const orderSchema = `{"type": "object", "properties": {"id": {"type": "integer"}}}`

func orderSerde(ctx context.Context, registry *sr.Client) (serde.Serde[Order], error) {
	registered, err := registry.CreateSchema(ctx, "orders-value", sr.Schema{Type: sr.TypeJSON, Schema: orderSchema})
	if err != nil {
		return nil, err
	}
	var framing sr.Serde
	framing.Register(registered.ID, Order{}, sr.EncodeFn(json.Marshal), sr.DecodeFn(json.Unmarshal))
	orders := serde.New(
		func(o Order) ([]byte, error) { return framing.Encode(o) },
		func(data []byte) (o Order, err error) {
			err = framing.Decode(data, &o)
			return o, err
		},
	)
	return orders, nil
}

func Example_schemaRegistry() {
	server := srfake.New()
	defer server.Close()
	registry, err := sr.NewClient(sr.URLs(server.URL()))
	if err != nil {
		panic(err)
	}
	orders, err := orderSerde(context.Background(), registry)
	if err != nil {
		panic(err)
	}
	data, err := orders.Serialize("orders", Order{ID: 7})
	fmt.Printf("%q %v\n", data, err)
	fmt.Println(orders.Deserialize("orders", data))
	fmt.Println(serde.Nullable(orders).Deserialize("orders", nil))
	// Output:
	// "\x00\x00\x00\x00\x01{\"id\":7}" <nil>
	// {7} <nil>
	// <nil> <nil>
}
