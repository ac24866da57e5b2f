package streams

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/codec"
)

const (
	requestTimeout = 30 * time.Second
	// commitTimeout is how long a commit may wait for brokers or a rebalance
	// before its work is rolled back and done again.
	commitTimeout = time.Minute
	// stopTimeout is how long the last commit may take, and leaveTimeout what follows it.
	stopTimeout  = 20 * time.Second
	leaveTimeout = 5 * time.Second
)

// A fatalError is one that trying again would not mend.
type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

func fatal(err error) error {
	if err == nil {
		return nil
	}
	return fatalError{err}
}

var fatalCauses = []error{
	ErrConfig, ErrTopics, codec.ErrCorrupt, codec.ErrTooLarge,
	kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState,
	kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed,
	kerr.TransactionalIDAuthorizationFailed, kerr.PolicyViolation, kerr.UnsupportedVersion,
	kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.InvalidRecord, kerr.InvalidTimestamp,
	kerr.InvalidTopicException, kerr.UnsupportedCompressionType, kerr.InvalidReplicationFactor,
	kerr.InvalidTransactionTimeout, kerr.InvalidSessionTimeout, kerr.InconsistentGroupProtocol,
	kerr.InvalidGroupID, kerr.GroupMaxSizeReached,
}

// isFatal reports whether err should stop the application. Whatever is not known
// to be permanent is logged and tried again.
func isFatal(err error) bool {
	_, marked := errors.AsType[fatalError](err)
	_, tooLarge := errors.AsType[*kgo.ErrDecompressTooLarge](err)
	return marked || tooLarge || slices.ContainsFunc(fatalCauses, func(cause error) bool { return errors.Is(err, cause) })
}

// isPassing reports a broker's answer that means "ask again".
func isPassing(err error) bool {
	return kerr.IsRetriable(err) || errors.Is(err, kerr.ConcurrentTransactions)
}

// A backoff spaces out attempts.
type backoff struct{ delay time.Duration }

// wait sleeps for longer each time, and reports whether ctx is still live.
func (b *backoff) wait(ctx context.Context) bool {
	b.delay = min(max(2*b.delay, 5*time.Millisecond), time.Second)
	select {
	case <-ctx.Done():
	case <-time.After(b.delay):
	}
	return ctx.Err() == nil
}

// retry calls f until ctx ends or again rejects its error, and returns the last error.
func retry(ctx context.Context, again func(error) bool, f func() error) error {
	var b backoff
	for {
		if err := f(); err == nil || !again(err) || !b.wait(ctx) {
			return err
		}
	}
}

// A throttle runs a function at most once a second.
type throttle struct{ last atomic.Int64 }

func (t *throttle) do(f func()) {
	if now := time.Now().Unix(); t.last.Swap(now) != now {
		f()
	}
}
