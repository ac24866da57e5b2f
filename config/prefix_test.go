package config_test

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/config"
)

func TestPrefixes(t *testing.T) {
	c := mustParse(t, `
		compression.type=gzip
		producer.compression.type=zstd
		acks=1
		enable.idempotence=true
		producer.acks=all
		fetch.min.bytes=1
		consumer.fetch.min.bytes=2
		restore.consumer.fetch.min.bytes=3
		main.consumer.session.timeout.ms=7000
		consumer.auto.offset.reset=latest
		admin.request.timeout.ms=4000
		topic.min.insync.replicas=2
		topic.compression.type=lz4`)
	if c.Warnings() != nil || c.Compression() != codec.Zstd || !c.Idempotent() {
		t.Errorf("got %v, idempotent %v, warnings %q", c.Compression(), c.Idempotent(), c.Warnings())
	}
	if s := c.Streams(); s.SessionTimeout != 7*time.Second || s.AutoOffsetReset != "latest" {
		t.Errorf("got %+v", s)
	}
	if got := c.TopicSettings(); !maps.Equal(got, map[string]string{"min.insync.replicas": "2", "compression.type": "lz4"}) {
		t.Errorf("topic settings: %v", got)
	}
	for _, tc := range []struct {
		config    *config.Config
		opt, want any
	}{
		{c, kgo.FetchMinBytes, int32(2)},
		{c.For(config.Consumer), kgo.FetchMinBytes, int32(2)},
		{c.For(config.Admin), kgo.RequestTimeoutOverhead, 4 * time.Second},
		{c.For(config.Producer), kgo.RequestTimeoutOverhead, 10 * time.Second},
		{c.For(config.RestoreConsumer), kgo.FetchMinBytes, int32(3)},
	} {
		client, err := kgo.NewClient(append(tc.config.ClientOpts(), tc.config.ConsumerOpts()...)...)
		if err != nil {
			t.Fatal(err)
		}
		if got := client.OptValue(tc.opt); got != tc.want {
			t.Errorf("%v: got %v, want %v", tc.config, got, tc.want)
		}
		client.Close()
	}
	if s := c.String(); !strings.Contains(s, "producer.compression.type=zstd") || !strings.Contains(s, "topic.min.insync.replicas=2") {
		t.Errorf("printed as %s", s)
	}
	wantInvalid(t, "consumer.isolation.level=x", "consumer.isolation.level (line 1)")
	wantInvalid(t, "enable.idempotence=true\nproducer.acks=1", "producer.acks (line 2)")
	wantWarning(t, "consumer.fetch.max.wait.ms=0", "read as 10") // once, though two clients read it
}

func TestOverridesWinOverPrefixes(t *testing.T) {
	c := mustParse(t, "producer.compression.type=zstd", config.WithOverrides(map[string]string{"compression.codec": "lz4"}))
	if c.Compression() != codec.LZ4 {
		t.Errorf("got %v", c.Compression())
	}
}

func TestEachClientHasItsOwnLogin(t *testing.T) {
	cluster := kfake.MustCluster(kfake.NumBrokers(1), kfake.EnableSASL(), kfake.Superuser("PLAIN", "u", "right"))
	defer cluster.Close()
	base := withSASL("PLAIN", "sasl.username=u\nbootstrap.servers="+cluster.ListenAddrs()[0]+"\n")
	for _, file := range []string{
		"sasl.password=wrong\nproducer.sasl.password=right\nconsumer.fetch.min.bytes=2",
		"admin.sasl.password=wrong\nproducer.sasl.password=right\nconsumer.sasl.password=wrong",
	} {
		c := mustParse(t, base+file)
		for client, admitted := range map[config.Client]bool{config.Producer: true, config.Consumer: false, config.Admin: false} {
			if err := newClient(t, c.For(client)).Ping(t.Context()); (err == nil) != admitted {
				t.Errorf("%q: the %s got %v", file, client, err)
			}
		}
	}
}
