package sale

import "time"

// MaxBatch is the most orders in one transaction, and in the script that follows it. It keeps that script near 10 ms,
// and within what Lua can unpack.
const MaxBatch = 2000

// Known is what Postgres already holds that bears on a batch of pending orders.
type Known struct {
	// Orders are the stored orders with an ID of the batch.
	Orders map[OrderID]*Order
	// Buyers are the batch's users who have a confirmed order for the voucher.
	Buyers map[string]bool
}

// Settlement is the decision on a batch of pending orders.
type Settlement struct {
	// New must be inserted.
	New []*Order
	// Stored were decided earlier, and are as Postgres has them.
	Stored []*Order
	// Unstorable have failed and can have no row, for instance because another order has their ID.
	Unstorable []*Order
}

// Plus adds another settlement to this one, which it uses up.
func (s Settlement) Plus(other Settlement) Settlement {
	return Settlement{append(s.New, other.New...), append(s.Stored, other.Stored...), append(s.Unstorable, other.Unstorable...)}
}

// Settle decides each pending order in turn, so that each decision sees the earlier ones. It trusts only Postgres.
func Settle(voucher *StoredVoucher, pending []*Order, known Known, now time.Time) Settlement {
	settlement := Settlement{New: make([]*Order, 0, len(pending))}
	decided := make(map[OrderID]*Order, len(pending))
	winners := make(map[string]bool, len(pending))
	remaining := voucher.Stock - voucher.Sold.Units
	for _, order := range pending {
		earlier, repeated := decided[order.ID]
		if !repeated {
			earlier = known.Orders[order.ID]
		}
		var result *Order
		switch {
		case earlier != nil && !earlier.SameGrab(order):
			settlement.Unstorable = append(settlement.Unstorable, order.Fail(ReasonNotRecorded, now))
			continue
		case repeated:
			continue
		case earlier != nil:
			decided[order.ID] = earlier
			settlement.Stored = append(settlement.Stored, earlier)
			continue
		case known.Buyers[order.UserID] || winners[order.UserID]:
			result = order.Fail(ReasonAlreadyOrdered, now)
		case order.Quantity > remaining:
			result = order.Fail(ReasonSoldOut, now)
		default:
			result = order.confirm(voucher.PaymentWindowSeconds, now)
			winners[order.UserID] = true
			remaining -= order.Quantity
		}
		decided[order.ID] = result
		settlement.New = append(settlement.New, result)
	}
	return settlement
}

// Fail gives the failed version of a pending order.
func (o *Order) Fail(reason Reason, now time.Time) *Order {
	next := o.decide(Failed, now)
	next.Reason = &reason
	return next
}

func (o *Order) confirm(paymentWindowSeconds *int, now time.Time) *Order {
	next := o.decide(Confirmed, now)
	if paymentWindowSeconds != nil {
		next.PayBy = new(next.DecidedAt.Add(time.Duration(*paymentWindowSeconds) * time.Second))
	}
	return next
}

func (o *Order) decide(status Status, now time.Time) *Order {
	next := *o
	next.Version++
	next.Status = status
	next.DecidedAt = notBefore(o.CreatedAt(), now)
	return &next
}

// notBefore keeps an order's times in sequence, although nodes read the clock a little differently.
func notBefore(earlier, now time.Time) *time.Time {
	if now.Before(earlier) {
		now = earlier
	}
	return &now
}
