//go:build !linux && !darwin

package codectest

import "testing"

// HasGuardPages reports whether stepping outside [Guarded] memory faults.
const HasGuardPages = false

// mapGuarded rounds size up so that a value at the end is still aligned.
func mapGuarded(_ testing.TB, size int) Guarded { return make(Guarded, (size+63)&^63) }
