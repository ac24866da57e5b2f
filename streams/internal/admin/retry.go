package admin

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/streams/internal/graph"
)

// RequestTimeout bounds one request, with the client's own retries.
const RequestTimeout = 30 * time.Second

// A fatalError is one that trying again would not mend.
type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

// Fatal marks err, if there is one, as a reason to stop the application.
func Fatal(err error) error {
	if err == nil {
		return nil
	}
	return fatalError{err}
}

var fatalCauses = []error{
	graph.ErrConfig, graph.ErrTopics, codec.ErrCorrupt, codec.ErrTooLarge,
	kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState,
	kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed,
	kerr.TransactionalIDAuthorizationFailed, kerr.PolicyViolation, kerr.UnsupportedVersion,
	kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.InvalidRecord, kerr.InvalidTimestamp,
	kerr.InvalidTopicException, kerr.UnsupportedCompressionType, kerr.InvalidReplicationFactor,
	kerr.InvalidTransactionTimeout, kerr.InvalidSessionTimeout, kerr.InconsistentGroupProtocol,
	kerr.InvalidGroupID, kerr.GroupMaxSizeReached,
}

// IsFatal reports whether err should stop the application. Whatever is not known
// to be permanent is logged and tried again.
func IsFatal(err error) bool {
	_, marked := errors.AsType[fatalError](err)
	_, tooLarge := errors.AsType[*kgo.ErrDecompressTooLarge](err)
	return marked || tooLarge || slices.ContainsFunc(fatalCauses, func(cause error) bool { return errors.Is(err, cause) })
}

// IsRetriable reports a broker's answer that means "ask again".
func IsRetriable(err error) bool {
	return kerr.IsRetriable(err) || errors.Is(err, kerr.ConcurrentTransactions)
}

// A Backoff spaces out attempts.
type Backoff struct{ delay time.Duration }

// Wait sleeps for longer each time, and reports whether ctx is still live.
func (b *Backoff) Wait(ctx context.Context) bool {
	b.delay = min(max(2*b.delay, 5*time.Millisecond), time.Second)
	select {
	case <-ctx.Done():
	case <-time.After(b.delay):
	}
	return ctx.Err() == nil
}

// Retry calls f until ctx ends or again rejects its error, and returns the last error.
func Retry(ctx context.Context, again func(error) bool, f func() error) error {
	var b Backoff
	for {
		if err := f(); err == nil || !again(err) || !b.Wait(ctx) {
			return err
		}
	}
}

// Request sends req, and waits for at most RequestTimeout.
func Request[Response kmsg.Response](ctx context.Context, cl *kgo.Client, req kmsg.Request) (Response, error) {
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	resp, err := cl.Request(ctx, req)
	typed, _ := resp.(Response)
	return typed, err
}
