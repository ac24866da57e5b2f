package main

import (
	"testing"

	"github.com/kpress-go/kpress/accel/acceltest"
)

func TestProvider(t *testing.T) {
	acceltest.Run(t, provider)
}

func Example() {
	main()
	// Output:
	// smaller took 1 and passed on 1
	// go took 1 and passed on 0
}
