//go:build czstd && cgo

package czstd

import (
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"sync"
	"testing"
	"time"

	"github.com/kpress-go/kpress/accel/internal/backend"
	"github.com/kpress-go/kpress/internal/codectest"
)

func residentMiB(t *testing.T) int {
	t.Helper()
	debug.FreeOSMemory()
	statm, err := os.ReadFile("/proc/self/statm")
	var size, resident int
	if err == nil {
		_, err = fmt.Sscan(string(statm), &size, &resident)
	}
	if err != nil {
		t.Fatal(err)
	}
	return resident * os.Getpagesize() >> 20
}

func TestIdleMemoryIsGivenBack(t *testing.T) {
	const threads = 32
	if testing.Short() || codectest.Instrumented {
		t.Skip("it waits, and sanitizers keep freed memory")
	}
	// A pool takes its size from GOMAXPROCS at first use, so start a new process.
	if want := fmt.Sprint(threads); os.Getenv("GOMAXPROCS") != want {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "GOMAXPROCS="+want)
		out, err := child.CombinedOutput()
		if t.Logf("%s", out); err != nil {
			t.Fatal(err)
		}
		return
	}

	batch := codectest.Repetitive(1, 1<<20)
	before := residentMiB(t)
	// Only once it has freed a large block does glibc begin to keep them.
	for burst := 1; burst <= 2; burst++ {
		var compressed, done sync.WaitGroup
		compressed.Add(threads)
		for range threads {
			done.Go(func() {
				if _, err := (compressor{9}).Compress(nil, batch); err != nil {
					t.Error(err)
				}
				e, err := encoders.Get() // keeps it from the others
				compressed.Done()
				if compressed.Wait(); err == nil {
					encoders.Put(e)
				}
			})
		}
		done.Wait()
		peak := residentMiB(t)
		for deadline := time.Now().Add(10 * backend.MaxIdle); residentMiB(t) > before+20; time.Sleep(100 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("burst %d: %d MiB stay resident, of %d at the peak and %d before", burst, residentMiB(t), peak, before)
			}
		}
		t.Logf("burst %d: %d MiB before, %d at the peak, %d after", burst, before, peak, residentMiB(t))
	}
}
