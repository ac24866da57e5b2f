package franz

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestFetchSizeFollowsTheData(t *testing.T) {
	const configured = 40 << 20
	limiter := newFetchLimiter()
	limiter.budget = 64 << 20
	client, err := kgo.NewClient(kgo.WithHooks(limiter), kgo.FetchMaxBytes(configured))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	for i, step := range []struct {
		broker            int32
		received, decoded int
		want              int32
	}{
		{1, 6 << 20, 60 << 20, configured},
		{1, 8 << 20, 64 << 20, 6 << 20},
		{2, 1 << 10, 2 << 10, 6 << 20},
		{1, 6 << 20, 24 << 20, 6 << 20},
		{1, 1 << 10, 2 << 10, 12 << 20},
		{1, 12 << 20, 12 << 20, 12 << 20}, // a small response changes nothing
		{1, 0, 0, configured},
	} {
		broker := kgo.BrokerMetadata{NodeID: step.broker}
		limiter.OnBrokerRead(broker, kmsg.Fetch.Int16(), step.received, 0, 0, nil)
		limiter.OnFetchBatchRead(broker, "t", 0, kgo.FetchBatchMetrics{CompressedBytes: step.received, UncompressedBytes: step.decoded})
		if got := client.OptValue(kgo.FetchMaxBytes); got != step.want {
			t.Errorf("after response %d: fetches of %v bytes, want %d", i, got, step.want)
		}
	}
	if limiter.refuseUntil.Load() != nil {
		t.Error("batches are still refused")
	}
}
