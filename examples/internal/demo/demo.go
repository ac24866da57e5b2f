// Package demo runs an example's topology: on a cluster, or on an embedded broker with
// sample input.
package demo

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/config"
	"github.com/kpress-go/kpress/streams"
)

// An Application is a topology with what is needed to show it at work.
type Application struct {
	ID       string
	Topology *streams.Topology
	Options  []streams.Option

	Sample []Record
	// Output is the topic to print, until it has had Results records.
	Output  string
	Results int
}

// A Record is a line of sample input. A zero Time is now.
type Record struct {
	Topic, Key, Value string
	Time              time.Time
}

// Main runs the application on the cluster of --config, or else on its sample.
func (a Application) Main() {
	file := flag.String("config", "", "a Kafka .properties `file`; without one, a sample runs on an embedded broker")
	if flag.Parse(); flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal kills
	var err error
	if *file == "" {
		err = a.RunSample(ctx, os.Stdout)
	} else {
		err = a.runOnCluster(ctx, *file)
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", a.ID, err)
		os.Exit(1)
	}
}

func (a Application) run(ctx context.Context, more ...streams.Option) error {
	app, err := streams.New(a.Topology, append(a.Options, more...)...)
	if err != nil {
		return err
	}
	return app.Run(ctx)
}

func (a Application) runOnCluster(ctx context.Context, file string) error {
	cfg, err := config.Load(file)
	if err != nil {
		return err
	}
	if cfg.Streams().ApplicationID != "" {
		return a.run(ctx, streams.WithConfig(cfg))
	}
	return a.run(ctx, streams.WithConfig(cfg), streams.WithApplicationID(a.ID))
}

// RunSample prints the sample, and then the results that it gives on an embedded broker.
func (a Application) RunSample(ctx context.Context, out io.Writer) error {
	topics := map[string]bool{a.Output: true}
	var records []*kgo.Record
	for _, r := range a.Sample {
		topics[r.Topic] = true
		records = append(records, &kgo.Record{Topic: r.Topic, Key: []byte(r.Key), Value: []byte(r.Value), Timestamp: r.Time})
		fmt.Fprintf(out, "%s <- %s %s\n", r.Topic, r.Key, r.Value)
	}
	opts := []kfake.Opt{kfake.NumBrokers(1)}
	for topic := range topics {
		opts = append(opts, kfake.SeedTopics(1, topic))
	}
	cluster, err := kfake.NewCluster(opts...)
	if err != nil {
		return err
	}
	defer cluster.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.ConsumeTopics(a.Output), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	if err != nil {
		return err
	}
	defer client.Close()
	if err := client.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return err
	}
	stateDir, err := os.MkdirTemp("", a.ID)
	if err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(ctx)
	done := make(chan error, 1)
	go func() {
		defer cancel()
		done <- a.run(ctx, streams.WithApplicationID(a.ID), streams.WithBrokers(cluster.ListenAddrs()...), streams.WithStateDir(stateDir),
			streams.WithIdleTimeout(time.Second), // nobody wants to wait for a sample
			streams.WithLogger(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))))
	}()
	for printed := 0; printed < a.Results && ctx.Err() == nil; {
		for r := range client.PollFetches(ctx).RecordsAll() {
			fmt.Fprintf(out, "%s -> %s %s\n", r.Topic, r.Key, r.Value)
			printed++
		}
	}
	cancel()
	return errors.Join(<-done, os.RemoveAll(stateDir))
}
