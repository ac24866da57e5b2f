package franz

import (
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// fetchBudget is the memory after which the rest of a fetch is left for the
	// next. It holds franz-go's largest default fetch, 50 MiB, at the usual ratios.
	// A refusal can cost a wait of FetchMaxWait, and at 64 MiB that befell a mere
	// 16 partitions of logs.
	fetchBudget = 256 << 20
	// recordCost is what the client allocates for a record besides its bytes.
	recordCost = int64(unsafe.Sizeof(kgo.Record{}) + unsafe.Sizeof(&kgo.Record{}))
	// refusalTime is how long after a batch of a spent fetch the next may come.
	// Nothing signals that the client has finished with a response.
	refusalTime = 50 * time.Millisecond
	// sizeMaxAge is how long a fetch size lasts once responses stop filling it.
	sizeMaxAge = time.Minute
)

// errFetchSpent wraps a retriable error, so the client keeps the records that it
// has, reports nothing, and fetches the rest again.
var errFetchSpent = fmt.Errorf("franz: the fetch has used its memory, and the rest is fetched again: %w", kerr.ThrottlingQuotaExceeded)

// A fetchLimiter bounds the memory of a whole fetch, which the client would
// decompress at once however well it is compressed.
//
// Its hooks count each broker's latest response. Once one is past the budget,
// the decompressor refuses batches: those of any broker, as it cannot tell them
// apart. A refused partition waits out a back-off, so the limiter then asks for
// fetches that are small enough to need no refusal.
type fetchLimiter struct {
	budget      int64
	refuseUntil atomic.Pointer[time.Time] // nil unless a fetch is past the budget

	mu      sync.Mutex
	brokers map[int32]*response
	resized bool // some broker has a fetchSize

	// client is nil if several clients share the limiter.
	client                                *kgo.Client
	clients                               int
	minBytes, maxBytes, maxPartitionBytes int32 // its own settings
}

// A response is one broker's latest answer to a fetch.
type response struct {
	received, decoded int64 // bytes so far
	spentUntil        time.Time

	// fetchSize is what this broker's data should be fetched in; zero for any size.
	fetchSize int64
	sizedAt   time.Time
}

var (
	_ kgo.HookNewClient      = (*fetchLimiter)(nil)
	_ kgo.HookBrokerRead     = (*fetchLimiter)(nil)
	_ kgo.HookFetchBatchRead = (*fetchLimiter)(nil)
)

func newFetchLimiter() *fetchLimiter {
	return &fetchLimiter{budget: fetchBudget, brokers: map[int32]*response{}}
}

// A limitedDecompressor refuses batches while its limiter says so.
type limitedDecompressor struct {
	kgo.Decompressor
	limiter *fetchLimiter
}

func (d limitedDecompressor) Decompress(src []byte, t kgo.CompressionCodecType) ([]byte, error) {
	if until := d.limiter.refuseUntil.Load(); until != nil && time.Now().Before(*until) {
		return nil, errFetchSpent
	}
	return d.Decompressor.Decompress(src, t)
}

func (l *fetchLimiter) OnNewClient(client *kgo.Client) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.client = nil
	if l.clients++; l.clients == 1 {
		l.client = client
		l.minBytes, _ = client.OptValue(kgo.FetchMinBytes).(int32)
		l.maxBytes, _ = client.OptValue(kgo.FetchMaxBytes).(int32)
		l.maxPartitionBytes, _ = client.OptValue(kgo.FetchMaxPartitionBytes).(int32)
	}
}

// OnBrokerRead starts the count for a new response.
func (l *fetchLimiter) OnBrokerRead(broker kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	if key != kmsg.Fetch.Int16() {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.brokers[broker.NodeID]
	if r == nil {
		r = new(response)
		l.brokers[broker.NodeID] = r
	}
	// A response far below the size says nothing: the partitions that were
	// refused may not have been asked for yet.
	if r.fetchSize > 0 && r.received > r.fetchSize/2 {
		r.chooseFetchSize(l.budget)
	}
	r.received, r.decoded, r.spentUntil = 0, 0, time.Time{}
	if l.resized {
		l.applyLocked()
	}
}

func (l *fetchLimiter) OnFetchBatchRead(broker kgo.BrokerMetadata, _ string, _ int32, m kgo.FetchBatchMetrics) {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.brokers[broker.NodeID]
	if r == nil {
		return // a share group's fetch, whose batches cannot be left for the next
	}
	if r.decoded < l.budget {
		r.received += int64(m.CompressedBytes)
		r.decoded += int64(m.UncompressedBytes) + int64(m.NumRecords)*recordCost
	}
	if r.decoded >= l.budget {
		r.spentUntil = time.Now().Add(refusalTime)
		r.chooseFetchSize(l.budget)
		l.applyLocked()
	}
}

// chooseFetchSize aims at three quarters of the budget, for data like r's.
func (r *response) chooseFetchSize(budget int64) {
	r.fetchSize, r.sizedAt = max(r.received*(budget*3/4)/max(r.decoded, 1), 1), time.Now()
}

// applyLocked acts on the state of all the brokers.
func (l *fetchLimiter) applyLocked() {
	var until *time.Time
	now, size := time.Now(), int64(math.MaxInt64)
	for _, r := range l.brokers {
		if r.spentUntil.After(now) && (until == nil || r.spentUntil.After(*until)) {
			until = new(r.spentUntil)
		}
		if now.Sub(r.sizedAt) > sizeMaxAge {
			r.fetchSize = 0
		} else {
			size = min(size, r.fetchSize)
		}
	}
	l.refuseUntil.Store(until)
	l.resized = size < math.MaxInt64
	if l.client != nil {
		l.client.UpdateFetchMaxBytes(int32(min(max(size, int64(l.minBytes)), int64(l.maxBytes))), l.maxPartitionBytes)
	}
}
