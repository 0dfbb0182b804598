package mirror

import (
	"context"
	"errors"
	"time"

	"github.com/flashsale/flashsale/internal/gate"
	"github.com/flashsale/flashsale/internal/ledger"
	"github.com/flashsale/flashsale/internal/pause"
	"github.com/flashsale/flashsale/internal/sale"
)

const (
	// A voucher with 50,000 buyers loads within this. For a larger one, grabs get UNAVAILABLE until it is open.
	loadPatience = time.Second
	loadPoll     = 20 * time.Millisecond
	// A failed load answers for this long, or every grab would start another.
	failedLoadRest = 500 * time.Millisecond
)

var errStillLoading = sale.Outage(errors.New("the voucher is being loaded"))

// load is this node's one attempt on a voucher.
type load struct {
	done chan struct{}
	err  error
}

func (m *Mirror) startLoad(id sale.VoucherID) *load {
	m.mu.Lock()
	defer m.mu.Unlock()
	if running := m.loads[id]; running != nil {
		return running
	}
	started := &load{done: make(chan struct{})}
	if started.err = m.background.Err(); started.err != nil {
		close(started.done)
		return started
	}
	m.loads[id] = started
	m.loaders.Go(func() {
		if started.err = m.load(m.background, id); started.err != nil && m.background.Err() == nil {
			m.warn("could not load a voucher into Redis", id, started.err)
		}
		if started.err != nil {
			close(started.done)
			_ = pause.For(m.background, failedLoadRest)
		}
		m.mu.Lock()
		delete(m.loads, id)
		m.mu.Unlock()
		if started.err == nil {
			close(started.done)
		}
	})
	return started
}

// awaitLoad waits briefly for a voucher's gate to open.
func (m *Mirror) awaitLoad(ctx context.Context, id sale.VoucherID) error {
	started := m.startLoad(id)
	select {
	case <-started.done:
		return sale.Outage(started.err)
	case <-time.After(loadPatience):
	case <-ctx.Done():
	}
	return errStillLoading
}

// load returns once the gate is open, whichever node opened it.
func (m *Mirror) load(ctx context.Context, id sale.VoucherID) (err error) {
	attempt := m.gate.NewLoad(id)
	defer func() {
		if err != nil {
			attempt.Abandon(ctx)
		}
	}()
	for {
		// No Postgres lock is held while waiting, since the pending orders need it.
		step, err := attempt.Begin(ctx)
		if err != nil || step == gate.LoadDone {
			return err
		}
		if step == gate.LoadCopy {
			if err := m.copy(ctx, id, attempt); !errors.Is(err, gate.ErrFenced) {
				return err
			}
			// A new token, so that a late duplicate of a chunk cannot pass for part of the next copy.
			attempt.Abandon(ctx)
			attempt = m.gate.NewLoad(id)
		}
		if err := pause.For(ctx, loadPoll); err != nil {
			return err
		}
	}
}

// copy opens the gate before it lets go of the voucher's lock, so that no change falls between the copy and the opening.
func (m *Mirror) copy(ctx context.Context, id sale.VoucherID, attempt *gate.Load) error {
	began, orders := time.Now(), 0
	err := m.ledger.Snapshot(ctx, id,
		func(chunk []*sale.Order) error {
			orders += len(chunk)
			return attempt.Copy(ctx, chunk)
		},
		func(voucher *sale.StoredVoucher, lastOrder sale.OrderID) error {
			return attempt.Open(ctx, voucher, lastOrder)
		})
	if errors.Is(err, ledger.ErrNoVoucher) {
		return m.gate.Evict(ctx, id)
	}
	if err == nil {
		m.metrics.Loads.Inc()
		m.log.Debug("loaded a voucher into Redis", "voucher", id.String(), "orders", orders, "took", time.Since(began))
	}
	return err
}
