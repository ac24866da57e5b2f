package producer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Errors that the error of [Producer.Transact] may wrap.
var (
	// ErrAborted reports that none of a transaction's records will be committed.
	ErrAborted = errors.New("producer: transaction aborted")
	// ErrCommitUnknown reports that the commit was not answered. Either all of
	// the records are committed, or none.
	ErrCommitUnknown = errors.New("producer: the transaction may or may not be committed")
)

// ErrNoTransaction reports a send by a transactional producer outside
// [Producer.Transact]. The record was not sent.
var ErrNoTransaction = errors.New("producer: no transaction is open")

// abortTimeout bounds an abort, which goes on after the caller's context has ended.
const abortTimeout = 10 * time.Second

// Transact calls fn in a transaction, and commits if fn returns nil and every
// send succeeds. Readers with isolation.level=read_committed then see all of the
// records, and otherwise none. It needs [WithTransactionalID].
//
// Every send made while fn runs belongs to the transaction, whichever goroutine
// makes it, on p or on a producer from [Share]. fn need not wait for the handles.
// Transactions take turns, so fn must not call Transact.
//
// An error wraps its cause, and either [ErrAborted] or [ErrCommitUnknown]. p
// remains usable unless the cause is final, as when another producer has taken
// its transactional id. If ctx ends, Transact takes up to ten seconds to abort.
func (p *Producer[K, V]) Transact(ctx context.Context, fn func() error) error {
	x := p.sender.transactor
	if x == nil {
		return fmt.Errorf("%w: the producer has no transactional id; use WithTransactionalID", ErrAborted)
	}
	return x.run(ctx, fn)
}

// A transactor runs a client's transactions, one at a time.
type transactor struct {
	sender *sender
	turn   chan struct{}

	// unfinished is the last transaction, if its end was not acknowledged. Only
	// the holder of turn uses it.
	unfinished *transaction

	mu      sync.Mutex
	current *transaction // nil while no send may join
	// passThrough lets sends through with no current transaction, for a program
	// that begins and ends its own on the client.
	passThrough bool
}

// A transaction follows the sends that belong to it.
type transaction struct {
	commitSent bool

	mu        sync.Mutex
	pending   int
	failure   error           // the first
	recreated map[string]bool // topics
}

// join adds a send to the current transaction. It returns nil, nil if the
// program manages transactions itself.
func (x *transactor) join() (*transaction, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	tx := x.current
	if tx == nil {
		if x.passThrough {
			return nil, nil //nolint:nilnil // as documented
		}
		return nil, ErrNoTransaction
	}
	tx.mu.Lock()
	defer tx.mu.Unlock()
	tx.pending++
	return tx, nil
}

func (x *transactor) setCurrent(tx *transaction) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.current, x.passThrough = tx, false
}

// note takes the outcome of a send that joined tx.
func (tx *transaction) note(topic string, err error) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	tx.pending--
	tx.failure = cmp.Or(tx.failure, err)
	if errors.Is(err, kerr.UnknownTopicID) {
		tx.recreated[topic] = true
	}
}

func (tx *transaction) status() (pending int, failure error) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	return tx.pending, tx.failure
}

// await calls empty until all the sends of tx are done. One call is not enough
// if a send has joined but is still waiting for room in the buffer.
func (tx *transaction) await(ctx context.Context, empty func(context.Context) error) error {
	for {
		if err := empty(ctx); err != nil {
			return err
		}
		if pending, _ := tx.status(); pending == 0 {
			return nil
		}
		select {
		case <-time.After(time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (x *transactor) run(ctx context.Context, fn func() error) error {
	select {
	case x.turn <- struct{}{}:
		defer func() { <-x.turn }()
	case <-ctx.Done():
		return fmt.Errorf("%w while waiting for the one before: %w", ErrAborted, ctx.Err())
	}
	if err := x.begin(ctx); err != nil {
		return fmt.Errorf("%w before it began: %w", ErrAborted, err)
	}
	tx := &transaction{recreated: map[string]bool{}}
	x.unfinished = tx
	x.setCurrent(tx)
	defer func() { // also if fn panics
		x.setCurrent(nil)
		if x.unfinished != nil && !tx.commitSent {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
			defer cancel()
			_ = x.abort(ctx, tx) // else the next transaction does it, or the broker in time
		}
	}()

	err := fn()
	x.setCurrent(nil)
	if err == nil {
		err = x.commit(ctx, tx)
	}
	switch {
	case err == nil:
		return nil
	case tx.commitSent:
		return fmt.Errorf("%w%s: %w", ErrCommitUnknown, x.sender.connections.trouble(), err)
	default:
		return fmt.Errorf("%w: %w", ErrAborted, err)
	}
}

func (x *transactor) begin(ctx context.Context) error {
	if x.sender.buffer.isClosed() {
		return ErrClosed
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if tx := x.unfinished; tx != nil {
		var err error
		if tx.commitSent {
			err = x.sendCommit(ctx, tx)
		}
		if !tx.commitSent {
			err = x.abort(ctx, tx)
		}
		if err != nil {
			return fmt.Errorf("ending the transaction before: %w", err)
		}
	}
	return x.sender.client.BeginTransaction()
}

// commit checks the sends itself: the client would commit after one has failed.
func (x *transactor) commit(ctx context.Context, tx *transaction) error {
	if _, failure := tx.status(); failure != nil {
		return failure
	}
	err := tx.await(ctx, x.sender.gate.Flush)
	if err != nil {
		err = fmt.Errorf("waiting for its records%s: %w", x.sender.connections.trouble(), err)
	}
	_, failure := tx.status()
	if err = cmp.Or(failure, err, ctx.Err()); err != nil {
		return err
	}
	return x.sendCommit(ctx, tx)
}

// sendCommit leaves tx.commitSent set unless the commit surely did not happen.
func (x *transactor) sendCommit(ctx context.Context, tx *transaction) error {
	err := x.sender.client.EndTransaction(ctx, kgo.TryCommit)
	tx.commitSent = !isRefusal(err)
	if err == nil {
		x.unfinished = nil
	}
	return err
}

// isRefusal reports whether err is a final answer to a commit, not the lack of one.
func isRefusal(err error) bool {
	e, ok := errors.AsType[*kerr.Error](err)
	return ok && !e.Retriable && e.Code != kerr.UnknownServerError.Code && e.Code != kerr.ConcurrentTransactions.Code
}

func (x *transactor) abort(ctx context.Context, tx *transaction) error {
	if err := tx.await(ctx, x.sender.gate.Abort); err != nil {
		return err
	}
	if err := x.sender.client.EndTransaction(ctx, kgo.TryAbort); err != nil {
		return err
	}
	x.unfinished = nil
	for topic := range tx.recreated {
		x.sender.gate.Forget(ctx, topic) // which only now is allowed
	}
	return nil
}
