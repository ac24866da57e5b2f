package streams

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/kpress-go/kpress/internal/partition"
)

// A writer is a thread's producer. It is thrown away after its first failure.
//
// It does not use kgo.GroupTransactSession, which commits whatever was polled,
// even after a failed produce, and aborts every task when one is revoked.
type writer struct {
	*runtime
	client  *kgo.Client
	promise func(*kgo.Record, error)
	failed  atomic.Pointer[error]

	transactionalID string
	// implicitOffsets means that offsets join a transaction by themselves (KIP-890).
	implicitOffsets bool
	inTransaction   bool
	// The id and epoch with which the transaction began.
	producerID int64
	epoch      int16
}

func newWriter(th *thread) (_ *writer, err error) {
	w := &writer{runtime: th.runtime}
	w.promise = func(r *kgo.Record, err error) {
		if err != nil {
			w.setFailure(fmt.Errorf("writing to topic %s: %w", r.Topic, err))
			return
		}
		*r = kgo.Record{}
		sentRecords.Put(r)
	}
	// A delivery time-out would count from each record's event time.
	opts := []kgo.Opt{kgo.RecordPartitioner(partition.Partitioner()), kgo.RecordDeliveryTimeout(0)}
	if th.guarantee == ExactlyOnce {
		w.transactionalID = fmt.Sprintf("%s-%s-%d", th.applicationID, th.instance.ProcessID, th.index+1)
		versions, err := w.chooseVersions()
		if err != nil {
			return nil, err
		}
		opts = append(opts, kgo.TransactionalID(w.transactionalID), kgo.TransactionTimeout(th.transactionTimeout), kgo.MaxVersions(versions))
	}
	if w.client, err = th.newClient(RoleProducer, th.name, opts...); err != nil {
		return nil, err
	}
	if w.client.OptValue(kgo.RequiredAcks) == kgo.NoAck() {
		err = fmt.Errorf("%w: acks=0 would lose records", ErrConfig)
	} else if w.transactionalID != "" {
		// This fences an earlier producer, and settles its open transaction.
		ctx, cancel := context.WithTimeout(th.ctx, requestTimeout)
		defer cancel()
		if _, _, err = w.client.ProducerID(ctx); err != nil {
			err = fmt.Errorf("streams: starting transactions: %w", err)
		}
	}
	if err != nil {
		w.client.Close()
		return nil, err
	}
	return w, nil
}

// chooseVersions settles which of Kafka's two transaction protocols is spoken.
// TxnOffsetCommit v5 belongs to the second, and a client without it keeps to the first.
func (w *writer) chooseVersions() (*kversion.Versions, error) {
	req := kmsg.NewPtrApiVersionsRequest()
	req.ClientSoftwareName, req.ClientSoftwareVersion = "kpress", "1"
	resp, err := ask[*kmsg.ApiVersionsResponse](w.ctx, w.admin.client, req)
	if err != nil {
		return nil, fmt.Errorf("streams: asking for the broker's features: %w", err)
	}
	allowed, _ := w.admin.client.OptValue(kgo.MaxVersions).(*kversion.Versions)
	if allowed == nil {
		allowed = kversion.Stable()
	}
	versions := new(kversion.Versions)
	allowed.EachMaxKeyVersion(versions.SetMaxKeyVersion)
	key := kmsg.TxnOffsetCommit.Int16()
	version, _ := versions.LookupMaxKeyVersion(key)
	w.implicitOffsets = version >= 5 && slices.ContainsFunc(resp.FinalizedFeatures, func(f kmsg.ApiVersionsResponseFinalizedFeature) bool {
		return f.Name == "transaction.version" && f.MaxVersionLevel >= 2
	})
	if w.implicitOffsets {
		versions.SetMaxKeyVersion(key, 5)
	} else {
		versions.SetMaxKeyVersion(key, min(version, 4))
	}
	return versions, nil
}

func (w *writer) setFailure(err error) { w.failed.CompareAndSwap(nil, &err) }

// failure returns the first error of any record.
func (w *writer) failure() error {
	if err := w.failed.Load(); err != nil {
		return *err
	}
	return nil
}

func (w *writer) send(r *kgo.Record) { w.produce(r, w.promise) }

// sendLast sets end to the offset after r, by the time that flush succeeds.
func (w *writer) sendLast(r *kgo.Record, end *int64) {
	w.produce(r, func(r *kgo.Record, err error) {
		*end = r.Offset + 1
		w.promise(r, err)
	})
}

func (w *writer) produce(r *kgo.Record, promise func(*kgo.Record, error)) {
	if w.failed.Load() != nil {
		return
	}
	if w.transactionalID != "" && !w.inTransaction {
		if err := w.begin(); err != nil {
			w.setFailure(err)
			return
		}
	}
	// This context ends the wait for room in the buffer, and fails the records in
	// it, only once the last commit has been given up.
	w.client.Produce(w.io, r, promise)
}

func (w *writer) begin() (err error) {
	if err = w.client.BeginTransaction(); err == nil {
		w.inTransaction = true
		w.producerID, w.epoch, err = w.client.ProducerID(w.io)
	}
	return err
}

func (w *writer) flush(ctx context.Context) error {
	if err := w.failure(); err != nil {
		return err
	}
	return errors.Join(w.client.Flush(ctx), w.failure())
}

// commitTransaction adds the inputs' positions to the flushed transaction and commits it.
func (w *writer) commitTransaction(ctx context.Context, session int, inputs []*input) error {
	if !w.implicitOffsets {
		req := kmsg.NewPtrAddOffsetsToTxnRequest()
		req.TransactionalID, req.ProducerID, req.ProducerEpoch, req.Group = w.transactionalID, w.producerID, w.epoch, w.applicationID
		err := retry(ctx, isPassing, func() error {
			resp, err := ask[*kmsg.AddOffsetsToTxnResponse](ctx, w.client, req)
			if err != nil {
				return err
			}
			return kerr.ErrorForCode(resp.ErrorCode)
		})
		if err != nil {
			return err
		}
	}
	err := w.member.asMember(ctx, session, func(id string, generation int32) error {
		req := kmsg.NewPtrTxnOffsetCommitRequest()
		req.TransactionalID, req.ProducerID, req.ProducerEpoch = w.transactionalID, w.producerID, w.epoch
		req.Group, req.MemberID, req.Generation = w.applicationID, id, generation
		for topic, inputs := range byTopic(inputs) {
			t := kmsg.TxnOffsetCommitRequestTopic{Topic: topic}
			for _, in := range inputs {
				p := kmsg.NewTxnOffsetCommitRequestTopicPartition()
				p.Partition, p.Offset = in.tp.Partition, in.position
				t.Partitions = append(t.Partitions, p)
			}
			req.Topics = append(req.Topics, t)
		}
		resp, err := ask[*kmsg.TxnOffsetCommitResponse](ctx, w.client, req)
		if err != nil {
			return err
		}
		for _, t := range resp.Topics {
			for _, p := range t.Partitions {
				if p.ErrorCode != 0 {
					return kerr.ErrorForCode(p.ErrorCode)
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	w.inTransaction = false
	return w.client.EndTransaction(ctx, kgo.TryCommit)
}

// close tries to abort, so that readers need not wait for the transaction to time out.
func (w *writer) close() {
	if w.inTransaction {
		ctx, cancel := context.WithTimeout(w.io, 2*time.Second)
		defer cancel()
		if w.client.AbortBufferedRecords(ctx) == nil {
			_ = w.client.EndTransaction(ctx, kgo.TryAbort) // the next producer or the broker aborts it otherwise
		}
	}
	w.client.Close()
}
