// Wordcount splits the values of a topic at white space, and writes each word with
// its running count as decimal text.
//
//	wordcount --config FILE --input TOPIC --output TOPIC
//
// On application.server it serves GET /counts/{word} and GET /metadata. With no
// bootstrap.servers it runs on an embedded broker, and counts standard input.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kpress-go/kpress/config"
	"github.com/kpress-go/kpress/serde"
	"github.com/kpress-go/kpress/streams"
)

var counts = streams.DiskStore("counts", serde.String(), serde.Int64())

func topology(input, output string) *streams.Topology {
	t := new(streams.Topology)
	// Bytes, unlike strings, may be null.
	lines := streams.From(t, input, serde.Bytes(), serde.Bytes())
	words := streams.FlatMap(lines, func(_, line []byte, emit func(string, []byte)) error {
		for word := range strings.FieldsSeq(string(line)) {
			emit(word, nil)
		}
		return nil
	})
	updates := streams.Count(words.Repartition("words", serde.String(), serde.Bytes()), counts).Stream()
	streams.MapValues(updates, func(_ string, n int64) ([]byte, error) {
		return strconv.AppendInt(nil, n, 10), nil
	}).To(output, serde.String(), serde.Bytes())
	return t
}

func main() {
	configFile := flag.String("config", "", "a Kafka .properties `file`")
	input := flag.String("input", "lines", "the `topic` to read")
	output := flag.String("output", "counts", "the `topic` to write")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal kills
	if err := run(ctx, *configFile, *input, *output, os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "wordcount:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, configFile, input, output string, stdin io.Reader, stdout io.Writer) error {
	if input == output {
		return errors.New("--input and --output must differ")
	}
	cfg, err := config.Load(configFile)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	opts := []streams.Option{streams.WithConfig(cfg)}
	if cfg.Streams().ApplicationID == "" {
		opts = append(opts, streams.WithApplicationID("wordcount"))
	}
	var broker *embedded
	if len(cfg.Brokers()) == 0 {
		if broker, err = startEmbedded(input, output); err != nil {
			return err
		}
		defer broker.close()
		opts = append(opts, broker.options()...)
	}
	app, err := streams.New(topology(input, output), opts...)
	if err != nil {
		return err
	}

	addr := cfg.Streams().ApplicationServer
	if addr != "" {
		listener, err := net.Listen("tcp", addr)
		if err != nil {
			return fmt.Errorf("application.server: %w", err)
		}
		server := &http.Server{Handler: newHandler(app), ReadHeaderTimeout: 10 * time.Second}
		group.Go(func() error {
			defer context.AfterFunc(ctx, func() { _ = server.Close() })()
			if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
				return err
			}
			return nil
		})
	}
	if broker != nil {
		group.Go(func() error {
			err := broker.pipe(ctx, stdin, stdout)
			if err == nil && addr == "" {
				cancel() // all is counted, and nobody can ask for more
			}
			return err
		})
	}
	group.Go(func() error { return app.Run(ctx) })
	return group.Wait()
}
