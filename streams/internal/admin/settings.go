package admin

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	timestampBefore = "message.timestamp.before.max.ms"
	timestampAfter  = "message.timestamp.after.max.ms"
	// timestampDifference served for both before Kafka 3.6.
	timestampDifference = "message.timestamp.difference.max.ms"
)

// Forever stands for any length of time of a century or more.
const Forever = 100 * 365 * 24 * time.Hour

// Settings are a topic's. They are nil if the broker will not say.
type Settings map[string]string

// Settings describes topics. That takes a permission which an application may
// lack, so a refusal is no error.
func (a Client) Settings(ctx context.Context, topics ...string) (map[string]Settings, error) {
	all := map[string]Settings{}
	if len(topics) == 0 {
		return all, nil
	}
	req := kmsg.NewPtrDescribeConfigsRequest()
	for _, topic := range topics {
		req.Resources = append(req.Resources, kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic})
	}
	resp, err := Request[*kmsg.DescribeConfigsResponse](ctx, a.client, req)
	if err != nil {
		return nil, fmt.Errorf("describing the settings of %s: %w", strings.Join(topics, ", "), err)
	}
	for _, resource := range resp.Resources {
		if resource.ErrorCode == 0 {
			settings := Settings{}
			for _, c := range resource.Configs {
				settings[c.Name] = text(c.Value)
			}
			all[resource.ResourceName] = settings
		}
	}
	return all, nil
}

// CleanupPolicy returns cleanup.policy, or "".
func (s Settings) CleanupPolicy() string { return s["cleanup.policy"] }

// Expires reports a topic that is known to drop the latest record of a key.
func (s Settings) Expires() bool {
	return strings.Contains(s.CleanupPolicy(), "delete") && (s["retention.ms"] != "-1" || cmp.Or(s["retention.bytes"], "-1") != "-1")
}

// Retention returns the age up to which a topic kept its records while it deleted old ones.
// If that is not known it is a day, the least that any release has set.
func (s Settings) Retention() time.Duration {
	switch {
	case cmp.Or(s["retention.bytes"], "-1") != "-1":
		return 0
	case s["retention.ms"] == "-1":
		return Forever
	default:
		return s.duration("retention.ms", 24*time.Hour)
	}
}

// TombstoneRetention returns how long a topic keeps a deletion, or else Kafka's default.
func (s Settings) TombstoneRetention() time.Duration {
	if s.CleanupPolicy() == "delete" {
		return Forever
	}
	return s.duration("delete.retention.ms", 24*time.Hour)
}

// MaxMessageBytes returns max.message.bytes, or if that is not known the greatest int.
func (s Settings) MaxMessageBytes() int {
	if n, err := strconv.Atoi(s["max.message.bytes"]); err == nil {
		return n
	}
	return math.MaxInt
}

// TimestampLimits returns how far from the broker's clock a record may be dated.
func (s Settings) TimestampLimits() (before, after time.Duration) {
	if s["message.timestamp.type"] == "LogAppendTime" {
		return Forever, Forever
	}
	either := s.duration(timestampDifference, Forever)
	return min(either, s.duration(timestampBefore, Forever)), min(either, s.duration(timestampAfter, Forever))
}

func (s Settings) duration(key string, otherwise time.Duration) time.Duration {
	ms, err := strconv.ParseInt(s[key], 10, 64)
	if err != nil {
		return otherwise
	}
	return time.Duration(min(ms, Forever.Milliseconds())) * time.Millisecond
}

// Compact sets a topic's cleanup.policy to compact.
func (a Client) Compact(ctx context.Context, topic string) error {
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	resps, err := kadm.NewClient(a.client).AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: "cleanup.policy", Value: new("compact")}}, topic)
	if err != nil {
		return err
	}
	resp, err := resps.On(topic, nil)
	return cmp.Or(err, withReason(resp.Err, resp.ErrMessage))
}

// withReason adds what a broker has said to its error, if it gave one.
func withReason(err error, reason string) error {
	if err == nil || reason == "" {
		return err
	}
	return fmt.Errorf("%w (the broker says %q)", err, reason)
}
