package codectest

import "testing"

var escaped *[64]byte

func TestAllocationsCountsOnlyWhatComesAgain(t *testing.T) {
	for _, tt := range []struct {
		name      string
		runs      int
		allocates func(call int) bool
		want      float64
	}{
		{"never", 1, func(int) bool { return false }, 0},
		{"in the first count alone", 1, func(call int) bool { return call == 2 }, 0},
		{"in each single call", 1, func(int) bool { return true }, 1},
		{"in each of many calls", 20, func(int) bool { return true }, 1},
	} {
		call := 0
		got := Allocations(tt.runs, func() {
			if call++; tt.allocates(call) {
				escaped = new([64]byte)
			}
		})
		if got != tt.want {
			t.Errorf("%s: got %v, want %v", tt.name, got, tt.want)
		}
	}
}
