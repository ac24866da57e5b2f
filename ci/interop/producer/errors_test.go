package producer

import (
	"errors"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kpress-go/kpress/ci/interop/harness"
	"github.com/kpress-go/kpress/producer"
	"github.com/kpress-go/kpress/serde"
)

type text = producer.Record[string, string]

// failsPromptly checks try's error, and that it did not wait for a time-out.
func failsPromptly(t *testing.T, want error, says string, try func() error) {
	t.Helper()
	start := time.Now()
	err := try()
	took := time.Since(start)
	if err == nil || want != nil && !errors.Is(err, want) || !strings.Contains(err.Error(), says) || took > 30*time.Second {
		t.Fatalf("after %v got %v; want %v, saying %q", took, err, want, says)
	}
	t.Logf("after %v: %v", took.Round(time.Millisecond), err)
}

func connect(t *testing.T, opt producer.Option) func() error {
	return func() error {
		p, err := producer.New(testContext(t), serde.String(), serde.String(), opt)
		if err != nil {
			return err
		}
		return p.Close(testContext(t))
	}
}

func TestErrorsArePromptAndClear(t *testing.T) {
	nowhere := harness.FreeAddr(t)
	failsPromptly(t, syscall.ECONNREFUSED, "cannot connect to "+nowhere, connect(t, producer.WithBrokers(nowhere)))

	brokers := harness.Brokers(t)
	topic := producer.Topic(harness.Topic(t, brokers, 2, "max.message.bytes=100000"))
	p := open(t, serde.String(), serde.String(), producer.WithBrokers(brokers...))
	send := func(to producer.Target, size int) func() error {
		return func() error {
			_, err := p.Send(testContext(t), to, text{Value: strings.Repeat("x", size)}).Wait(testContext(t))
			return err
		}
	}
	missing := producer.Topic(harness.Name(t))
	for range 2 { // the client asks less often about a topic that it has seen fail
		failsPromptly(t, kerr.UnknownTopicOrPartition, "topic "+missing.String()+" does not exist", send(missing, 1))
	}
	failsPromptly(t, kerr.InvalidTopicException, "no spaces", send(producer.Topic("no spaces"), 1))
	failsPromptly(t, kerr.UnknownTopicOrPartition, "[2] does not exist", send(topic.Partition(2), 1))
	failsPromptly(t, kerr.MessageTooLarge, "max.request.size", send(topic, 2_000_000))
	failsPromptly(t, kerr.MessageTooLarge, "max.message.bytes", send(topic, 200_000))
	if err := send(topic, 1)(); err != nil {
		t.Errorf("after the failures: %v", err)
	}
}
