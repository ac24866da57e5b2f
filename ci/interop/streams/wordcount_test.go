//go:build linux

// Package streams_test runs examples/wordcount on real Kafka: under faults, and
// beside the same program in Kafka Streams.
package streams_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/ci/interop/harness"
)

const (
	atLeastOnce = "at_least_once"
	exactlyOnce = "exactly_once_v2"
)

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// A program makes the command that runs a word count.
type program func(tb testing.TB, args ...string) *exec.Cmd

func buildGo(tb testing.TB) program { return buildProgram(tb, harness.Root(), "./examples/wordcount") }

// buildProgram builds a main package of the module in dir.
func buildProgram(tb testing.TB, dir, pkg string) program {
	binary := filepath.Join(tb.TempDir(), filepath.Base(pkg))
	build := harness.Command(tb, "go", "build", "-o", binary, pkg)
	build.Dir = dir
	harness.Output(tb, build)
	return func(tb testing.TB, args ...string) *exec.Cmd { return harness.Command(tb, binary, args...) }
}

// An application is a word count's id, topics and settings.
type application struct {
	tb            testing.TB
	program       program
	brokers       []string
	admin         *kadm.Client
	id            string
	input, output string
	settings      []string
}

func newApplication(tb testing.TB, p program, brokers []string, input string, partitions int32, settings ...string) *application {
	return &application{
		tb, p, brokers, kadm.NewClient(harness.Client(tb, brokers)),
		harness.Name(tb), input, harness.Topic(tb, brokers, partitions), settings,
	}
}

func (a *application) changelog() string   { return a.id + "-counts-changelog" }
func (a *application) repartition() string { return a.id + "-words-repartition" }

// A process is one instance, which may be started several times.
type process struct {
	*application
	program   program // at first, the application's
	host, dir string
	cmd       *exec.Cmd
}

func (a *application) start() *process {
	p := &process{application: a, program: a.program, host: harness.FreeAddr(a.tb), dir: a.tb.TempDir()}
	settings := append([]string{
		"bootstrap.servers=" + strings.Join(a.brokers, ","), "application.id=" + a.id,
		"application.server=" + p.host, "state.dir=" + p.stateDir(),
	}, a.settings...)
	check(a.tb, os.WriteFile(filepath.Join(p.dir, "app.properties"), []byte(strings.Join(settings, "\n")), 0o600))
	p.start()
	a.tb.Cleanup(func() {
		p.kill()
		if a.tb.Failed() {
			log := p.log()
			a.tb.Logf("%s of %s logged:\n%s", p.host, a.id, log[max(0, len(log)-4000):])
		}
	})
	return p
}

func (p *process) stateDir() string { return filepath.Join(p.dir, "state") }

func (p *process) start() {
	log, err := os.OpenFile(filepath.Join(p.dir, "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	check(p.tb, err)
	p.cmd = p.program(p.tb, "--config", filepath.Join(p.dir, "app.properties"), "--input", p.input, "--output", p.output)
	p.cmd.Stderr = log
	check(p.tb, errors.Join(p.cmd.Start(), log.Close()))
}

func (p *process) log() string {
	text, err := os.ReadFile(filepath.Join(p.dir, "log"))
	check(p.tb, err)
	return string(text)
}

func (p *process) signal(s syscall.Signal) { check(p.tb, p.cmd.Process.Signal(s)) }

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have ended
	_ = p.cmd.Wait()
}

func (p *process) stop() {
	p.signal(syscall.SIGTERM)
	check(p.tb, p.cmd.Wait())
}

// caughtUp returns nil once all input has been counted and committed.
func (a *application) caughtUp(ctx context.Context) error {
	return a.committed(ctx, a.input, a.repartition())
}

// committed returns nil once all records of the topics have been committed.
func (a *application) committed(ctx context.Context, topics ...string) error {
	for _, topic := range topics {
		committed, err := a.admin.FetchOffsets(ctx, a.id)
		if err != nil {
			return err
		}
		ends, err := a.admin.ListEndOffsets(ctx, topic)
		if err = errors.Join(err, ends.Error()); err != nil {
			return err
		}
		for p, end := range ends[topic] {
			at, _ := committed.Lookup(topic, p)
			if from := max(at.At, 0); from < end.Offset && !a.onlyMarkers(ctx, topic, p, from, end.Offset) {
				return fmt.Errorf("%s-%d is at %d of %d", topic, p, at.At, end.Offset)
			}
		}
	}
	return nil
}

// onlyMarkers reports whether a few offsets hold nothing but ends of transactions,
// which Java does not always commit past.
func (a *application) onlyMarkers(ctx context.Context, topic string, p int32, from, end int64) bool {
	if end-from > 10 {
		return false
	}
	cl := harness.Client(a.tb, a.brokers, kgo.KeepControlRecords(), kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {p: kgo.NewOffset().At(from)}}))
	defer cl.Close()
	for from < end && ctx.Err() == nil {
		for r := range cl.PollFetches(ctx).RecordsAll() {
			if !r.Attrs.IsControl() {
				return false
			}
			from = r.Offset + 1
		}
	}
	return from >= end
}

// readAll calls f for each committed record that topic has now.
func readAll(tb testing.TB, brokers []string, topic string, f func(*kgo.Record)) {
	cl := harness.Client(tb, brokers, kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	defer cl.Close()
	ctx, cancel := context.WithTimeout(tb.Context(), harness.Patience)
	defer cancel()
	ends, err := kadm.NewClient(cl).ListEndOffsets(ctx, topic)
	check(tb, errors.Join(err, ends.Error()))
	left := map[int32]int64{}
	for p, end := range ends[topic] {
		if end.Offset > 0 {
			left[p] = end.Offset
		}
	}
	for len(left) > 0 {
		fetches := cl.PollFetches(ctx)
		check(tb, fetches.Err())
		for r := range fetches.RecordsAll() {
			if !r.Attrs.IsControl() {
				f(r)
			}
			if r.Offset+1 >= left[r.Partition] {
				delete(left, r.Partition)
			}
		}
	}
}

// sequentialCount is the right answer.
func sequentialCount(tb testing.TB, brokers []string, input string) map[string]int64 {
	counts := map[string]int64{}
	readAll(tb, brokers, input, func(r *kgo.Record) {
		for word := range strings.FieldsSeq(string(r.Value)) {
			counts[word]++
		}
	})
	return counts
}

const wordsPerLine = 10

// text returns a source of lines whose words are as unevenly common as in prose.
func text(vocabulary uint64) func() []byte {
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 2, vocabulary-1)
	return func() (line []byte) {
		for range wordsPerLine {
			line = append(strconv.AppendUint(append(line, 'w'), zipf.Uint64()*7919, 36), ' ')
		}
		return line
	}
}

// feed writes a line every 5 ms, until stop is called. Not all need arrive: the
// right counts are read back from the topic.
func feed(tb testing.TB, cl *kgo.Client, line func() []byte) (stop func()) {
	ctx, cancel := context.WithCancel(tb.Context())
	var feeder sync.WaitGroup
	feeder.Go(func() {
		for ctx.Err() == nil {
			cl.Produce(tb.Context(), kgo.SliceRecord(line()), nil)
			time.Sleep(5 * time.Millisecond)
		}
	})
	tb.Cleanup(feeder.Wait)
	return func() {
		cancel()
		feeder.Wait()
		check(tb, cl.Flush(tb.Context()))
	}
}

// produce writes n records, each made by next, and waits for them.
func produce(tb testing.TB, cl *kgo.Client, n int, next func() *kgo.Record) {
	sent := kgo.AbortingFirstErrPromise(cl)
	for range n {
		cl.Produce(tb.Context(), next(), sent.Promise())
	}
	check(tb, sent.Err())
}
