//go:build qat && cgo && linux && amd64

package qat

// For the tests that import codec, which imports this package.

var (
	LoadQATzip   = loadQATzip
	StartTimeout = &startTimeout
	JobTimeout   = &jobTimeout
	MinBatch     = &minBatch
)

// SeeDevice has detection find two functions, which makes for more slots than
// the simulator has instances.
func SeeDevice() { thisHost = server().addFunction("0000:6b:00.2", "0x4941", "8").host() }

func SeeNoDevice() { thisHost = layout{}.host() }

// Silenced reports whether the loaded QATzip can be told not to print errors.
func Silenced() bool { return api.set_log_level != nil }

// Idle reports whether every slot is back and no job is stuck.
func Idle() bool { return len(theDevice.idle) == cap(theDevice.idle) && theDevice.stuck.Load() == 0 }

// OpenSessions counts the sessions of an idle device.
func OpenSessions() (n int) {
	for range cap(theDevice.idle) {
		s := <-theDevice.idle
		for _, session := range s.sessions {
			if session.internal != nil {
				n++
			}
		}
		theDevice.idle <- s
	}
	return n
}
