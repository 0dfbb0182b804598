package mirror

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/flashsale/flashsale/internal/batch"
	"github.com/flashsale/flashsale/internal/ledger"
	"github.com/flashsale/flashsale/internal/sale"
)

// Every change here commits in Postgres first and then tells Redis. The commit decides the answer: if Redis is not
// told now, DeliverOwed or the reconciler tells it within seconds.

var changeLimits = batch.Limits{Size: 500, Batches: 32, Timeout: 5 * time.Second}

// CreateVoucher stores a clean voucher and loads it.
func (m *Mirror) CreateVoucher(ctx context.Context, voucher *sale.Voucher) (*sale.Offer, error) {
	stored, err := m.ledger.CreateVoucher(ctx, voucher)
	if err != nil {
		return nil, err
	}
	// Redis has a voucher of this ID already if the database was replaced and Redis was not.
	if err = m.gate.CloseGate(ctx, stored.ID); err == nil {
		err = m.awaitLoad(ctx, stored.ID)
	}
	if err != nil {
		m.warn("a new voucher will be loaded by its first grab", stored.ID, err)
	}
	return stored.At(m.gate.Now()), nil
}

// UpdateVoucher edits a voucher.
func (m *Mirror) UpdateVoucher(ctx context.Context, id sale.VoucherID, edit sale.Edit) (*sale.VoucherResult, error) {
	stored, problems, err := m.ledger.UpdateVoucher(ctx, id, edit)
	if err != nil || len(problems) > 0 {
		return &sale.VoucherResult{UserErrors: problems}, err
	}
	offer := stored.At(m.gate.Now())
	if err = m.gate.ApplySettings(ctx, stored.Voucher); err == nil {
		offer, err = m.OfferOf(ctx, stored)
	}
	if err != nil {
		m.warn("an edit is stored and will reach Redis later", id, err)
	}
	return &sale.VoucherResult{Voucher: offer}, nil
}

// Change pays or cancels a stored order, in one transaction with all the changes that queued for its voucher.
func (m *Mirror) Change(ctx context.Context, id sale.VoucherID, change sale.Change) (sale.OrderResult, error) {
	return m.changes.Do(ctx, id, change)
}

// ChangeAll makes up to sale.MaxBatch changes to one voucher's orders.
func (m *Mirror) ChangeAll(ctx context.Context, id sale.VoucherID, changes []sale.Change) ([]sale.OrderResult, error) {
	results, changed, err := m.ledger.Change(ctx, id, changes, m.gate.Now)
	if err == nil && len(changed) > 0 {
		if err := m.Apply(ctx, changed, nil); err != nil {
			m.warn("a change of orders is stored and will reach Redis later", id, err)
		}
	}
	return results, err
}

// RecordLost fails a pending order that neither store has any more, and gives the order as it is then stored.
func (m *Mirror) RecordLost(ctx context.Context, pending *sale.Order) (*sale.Order, error) {
	return m.losses.Do(ctx, pending.VoucherID, pending)
}

// Apply tells Redis of one voucher's committed orders, and loads the voucher again if they show that Redis was wrong.
func (m *Mirror) Apply(ctx context.Context, orders []*sale.Order, entryIDs []string) error {
	closed, err := m.gate.ApplyOrders(ctx, orders, entryIDs)
	if closed {
		m.metrics.Reloads.Inc()
		m.log.Warn("Postgres refused or has an order that Redis did not expect; loading the voucher again", "voucher", orders[0].VoucherID.String())
		m.startLoad(orders[0].VoucherID)
	}
	return err
}

// DeliverOwed tells Redis of every payment and cancellation that it may have missed. Most it has heard of already.
func (m *Mirror) DeliverOwed(ctx context.Context) (failure error) {
	var down [sale.Shards]bool
	for after := int64(0); ; {
		owed, err := m.ledger.Owed(ctx, after)
		if err != nil || len(owed) == 0 {
			return errors.Join(err, failure)
		}
		var ids []sale.OrderID
		taken := 0
		for ; taken < len(owed) && len(ids) < sale.MaxBatch; taken++ {
			ids = append(ids, owed[taken].Orders...)
		}
		after = owed[taken-1].Position
		if err := m.deliver(ctx, owed[:taken], ids, &down); err != nil {
			failure = err
		}
	}
}

// deliver goes on past a shard that is down, and leaves its changes owed.
func (m *Mirror) deliver(ctx context.Context, owed []ledger.Owed, ids []sale.OrderID, down *[sale.Shards]bool) (failure error) {
	orders, err := m.ledger.Orders(ctx, ids)
	if err != nil {
		return err
	}
	for id, group := range sale.ByVoucher(orders) {
		for chunk := range slices.Chunk(group, sale.MaxBatch) {
			if down[id.Shard()] {
				break
			}
			if err := m.Apply(ctx, chunk, nil); err != nil {
				down[id.Shard()], failure = true, err
			}
		}
	}
	var delivered []int64
	for _, change := range owed {
		if !down[change.Orders[0].Shard()] {
			delivered = append(delivered, change.Position)
		}
	}
	return errors.Join(failure, m.ledger.MarkDelivered(ctx, delivered))
}
