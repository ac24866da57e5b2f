//go:build !linux && !darwin && !freebsd

package measure

import "time"

// threadTime reports that there is no clock fine enough for a thread's CPU
// time: Windows counts it in ticks longer than a turn.
func threadTime() (time.Duration, bool) { return 0, false }
