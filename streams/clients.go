package streams

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kpress-go/kpress/adapter/franz"
	"github.com/kpress-go/kpress/streams/internal/assign"
)

// threadName and clientID follow Java, which numbers threads from 1.
func threadName(in assign.Instance, thread int) string {
	return fmt.Sprintf("%s-StreamThread-%d", in.ClientID, thread+1)
}

func clientID(owner string, role Role) string { return owner + "-" + string(role) }

// clientOptions returns, in rising order of precedence, our defaults, the user's
// settings, and the options that the runtime depends on.
func (s *settings) clientOptions(role Role, owner string, required ...kgo.Opt) []kgo.Opt {
	opts := append(s.config.ClientOpts(), kgo.WithLogger(clientLogger{s.logger.With("client", clientID(owner, role)), &s.clientLog}))
	// No seeds, rather than franz-go's localhost.
	opts = slices.Insert(opts, 0, kgo.SeedBrokers(), kgo.MetadataMinAge(250*time.Millisecond))
	if role != RoleAdmin {
		// The admin client has shown that the settings are right, so a connection
		// that closes at once is a broker going down.
		opts = append(opts, kgo.AlwaysRetryEOF())
	}
	switch role {
	case RoleProducer:
		opts = append(opts, kgo.MaxBufferedRecords(20_000), kgo.MaxBufferedBytes(32<<20))
		opts = append(opts, s.config.ProducerOpts()...)
	case RoleConsumer, RoleRestoreConsumer:
		// Decoded, a fetch of small compressed records takes many times its size.
		opts = append(opts, kgo.FetchMaxBytes(512<<10), kgo.FetchMaxPartitionBytes(128<<10), kgo.FetchMaxWait(250*time.Millisecond))
		opts = append(opts, s.config.ConsumerOpts()...)
		required = append(required, kgo.FetchIsolationLevel(kgo.ReadCommitted()),
			// Without the markers that end transactions, a reader could not tell
			// that it has reached the end of a log.
			kgo.KeepControlRecords(),
			// A client that rewinds by itself would have records counted twice.
			kgo.ConsumeStartOffset(kgo.NoResetOffset()), kgo.ConsumeResetOffset(kgo.NoResetOffset()))
	case RoleGroup:
		opts = append(opts, s.config.ConsumerOpts()...)
		opts = append(opts, kgo.SessionTimeout(s.sessionTimeout), kgo.HeartbeatInterval(s.heartbeatInterval()))
	}
	return slices.Concat(opts, s.clientOpts, franz.Opts(s.codecs), required, []kgo.Opt{kgo.ClientID(clientID(owner, role))})
}

func (r *runtime) newClient(role Role, owner string, required ...kgo.Opt) (*kgo.Client, error) {
	cl, err := r.supplier.NewClient(role, r.clientOptions(role, owner, required...))
	switch {
	case err != nil:
		return nil, fatal(fmt.Errorf("streams: making the %s client: %w", role, err))
	case cl == nil:
		return nil, fatal(fmt.Errorf("streams: the client supplier returned no %s client", role))
	}
	return cl, nil
}

// clientLogger passes on a client's warnings, which tell why it is stalled. They are
// throttled, since every client repeats the same one while a broker is down.
type clientLogger struct {
	logger   *slog.Logger
	throttle *throttle
}

func (clientLogger) Level() kgo.LogLevel { return kgo.LogLevelWarn }

func (l clientLogger) Log(_ kgo.LogLevel, msg string, keyvals ...any) {
	l.throttle.do(func() { l.logger.Warn(msg, keyvals...) })
}

// ask sends a request, and bounds the client's own retries.
func ask[Response kmsg.Response](ctx context.Context, cl *kgo.Client, req kmsg.Request) (Response, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	resp, err := cl.Request(ctx, req)
	typed, _ := resp.(Response)
	return typed, err
}

// consumePartition and dropPartition must be called between polls, so that no
// record from an earlier position is still on its way.
func consumePartition(cl *kgo.Client, tp TopicPartition, offset int64) {
	cl.AddConsumePartitions(map[string]map[int32]kgo.Offset{tp.Topic: {tp.Partition: kgo.NewOffset().At(offset)}})
}

func dropPartition(cl *kgo.Client, tp TopicPartition) {
	cl.RemoveConsumePartitions(tp.asMap())
	cl.ResumeFetchPartitions(tp.asMap()) // a pause would outlive the removal
}

func (tp TopicPartition) asMap() map[string][]int32 {
	return map[string][]int32{tp.Topic: {tp.Partition}}
}
