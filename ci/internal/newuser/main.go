// Newuser is the program that ci/installcheck builds in a module of its own. It
// sends records through a broker and back with each codec, and checks that the
// native providers named by its argument, a list of build tags, are at work.
package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/adapter/franz"
	"github.com/kpress-go/kpress/codec"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: newuser TAGS")
	}
	if err := checkProviders(strings.Split(os.Args[1], ",")); err != nil {
		log.Fatal(err)
	}
	for t := codec.Gzip; t <= codec.Zstd; t++ {
		if err := roundTrip(t); err != nil {
			log.Fatalf("%v: %v", t, err)
		}
	}
}

func checkProviders(tags []string) error {
	infos := codec.Providers()
	for _, tag := range slices.DeleteFunc(tags, func(tag string) bool { return tag == "" }) {
		i := slices.IndexFunc(infos, func(p codec.ProviderInfo) bool { return p.Name == tag })
		switch {
		case i < 0 || !infos[i].BuiltIn:
			return fmt.Errorf("the tag %s did not build its provider in", tag)
		case !infos[i].Available && tag != "qat": // which needs a device
			return fmt.Errorf("%s is unavailable: %s", tag, infos[i].Reason)
		}
	}
	return nil
}

func roundTrip(t codec.Type) error {
	cluster, err := kfake.NewCluster(kfake.SeedTopics(1, "events"))
	if err != nil {
		return err
	}
	defer cluster.Close()
	set, err := codec.NewSet(t)
	if err != nil {
		return err
	}
	client, err := kgo.NewClient(append(franz.Opts(set),
		kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic("events"), kgo.ConsumeTopics("events"))...)
	if err != nil {
		return err
	}
	defer client.Close()

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	var sent, received []*kgo.Record
	for i := range 1000 {
		sent = append(sent, kgo.StringRecord(strings.Repeat(fmt.Sprintln("record", i), 20)))
	}
	if err := client.ProduceSync(ctx, sent...).FirstErr(); err != nil {
		return err
	}
	for len(received) < len(sent) {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		received = append(received, fetches.Records()...)
	}
	if !slices.EqualFunc(sent, received, func(s, r *kgo.Record) bool {
		return bytes.Equal(s.Value, r.Value) && codec.Type(r.Attrs.CompressionType()) == t
	}) {
		return fmt.Errorf("the %d records came back changed or uncompressed", len(sent))
	}
	stats := set.Producer().Stats()
	fmt.Printf("%v: %d records through %s and %s\n", t, len(sent), busiest(stats.Compress), busiest(stats.Decompress))
	return nil
}

func busiest(chain []codec.ProviderStats) string {
	return slices.MaxFunc(chain, func(a, b codec.ProviderStats) int { return int(a.Batches) - int(b.Batches) }).Name
}
