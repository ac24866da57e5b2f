package accel_test

import (
	"fmt"

	"github.com/kpress-go/kpress/accel"
)

func ExampleScope() {
	var p accel.Provider
	p.Scope = func(job accel.Job) accel.Scope {
		if job.Decompress {
			return accel.Scope{OnlyByName: true, Reason: "Go is faster"}
		}
		return accel.Scope{MinSize: 16 << 10, Reason: "starting a job costs more than a small batch"}
	}

	scope := p.ScopeOf(accel.Job{Level: accel.NoLevel})
	fmt.Println(scope.Includes(make([]byte, 1<<10)), scope.Includes(make([]byte, 1<<20)))
	// Output: false true
}
