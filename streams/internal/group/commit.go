package group

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kpress-go/kpress/streams/internal/admin"
)

// Commit commits offsets with cl, unless session has ended. They become a part of
// txn, unless that is nil.
func (m *Member) Commit(ctx context.Context, cl *kgo.Client, session int, txn *admin.Transaction, offsets []admin.Offset) error {
	if len(offsets) == 0 && txn == nil {
		return nil
	}
	return m.request(ctx, session, func(as admin.Membership) error { return admin.Commit(ctx, cl, as, txn, offsets) })
}

// Confirm asks the broker whether the session still stands.
func (m *Member) Confirm(ctx context.Context, cl *kgo.Client, session int) error {
	return m.request(ctx, session, func(as admin.Membership) error {
		req := kmsg.NewPtrHeartbeatRequest()
		req.Group, req.MemberID, req.Generation = as.Group, as.MemberID, as.Generation
		resp, err := admin.Request[*kmsg.HeartbeatResponse](ctx, cl, req)
		if err != nil || resp.ErrorCode == kerr.RebalanceInProgress.Code {
			return err
		}
		return kerr.ErrorForCode(resp.ErrorCode)
	})
}

// request sends a request that carries the member's id and generation, again after
// each rebalance that overtakes it.
func (m *Member) request(ctx context.Context, session int, send func(admin.Membership) error) error {
	again := func(err error) bool {
		return admin.IsRetriable(err) || errors.Is(err, kerr.IllegalGeneration) || errors.Is(err, kerr.RebalanceInProgress)
	}
	err := admin.Retry(ctx, again, func() error {
		as, err := m.membership(session)
		if err != nil {
			return err
		}
		return send(as)
	})
	if errors.Is(err, kerr.UnknownMemberID) {
		m.expire(session)
	}
	return err
}

func (m *Member) membership(session int) (admin.Membership, error) {
	// Read first: a generation that began after the session ended must not be used.
	id, generation := m.client.GroupMetadata()
	m.mu.Lock()
	defer m.mu.Unlock()
	if session != m.session || id != m.id {
		return admin.Membership{}, ErrNotOwner
	}
	return admin.Membership{Group: m.cfg.Plan.ApplicationID, MemberID: id, Generation: generation}, nil
}
