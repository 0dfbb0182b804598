package ledger

import (
	"context"
	"time"

	"github.com/flashsale/flashsale/ent"
	"github.com/flashsale/flashsale/internal/sale"
)

// Each count matches one index, so that no row is read. Most orders are confirmed, and those are what the rest leave.
const countOrdersSQL = `
WITH wanted AS NOT MATERIALIZED (SELECT id, status, paid_at FROM orders WHERE $3::bigint IS NULL OR voucher_id = $3),
counted AS MATERIALIZED (
	SELECT place,
		(SELECT count(*) FROM wanted WHERE id >= first AND id < next) AS total,
		(SELECT count(*) FROM wanted WHERE id >= first AND id < next AND status = 'FAILED' AND paid_at IS NULL) AS failed,
		(SELECT count(*) FROM wanted WHERE id >= first AND id < next AND status = 'CANCELLED' AND paid_at IS NULL) +
		(SELECT count(*) FROM wanted WHERE id >= first AND id < next AND status = 'CANCELLED' AND paid_at IS NOT NULL) AS cancelled
	FROM unnest($1::bigint[], $2::bigint[]) WITH ORDINALITY AS period (first, next, place)
)
SELECT total - failed - cancelled AS confirmed, failed, cancelled FROM counted ORDER BY place`

// CountOrders counts the orders grabbed between each time and the next. It leaves the dates to the caller.
func (l *Ledger) CountOrders(ctx context.Context, starts []time.Time, id *sale.VoucherID) ([]sale.DailyOrderCount, error) {
	bounds := int64s(convert(starts, sale.FirstOrderIDAt))
	return browse(ctx, l, func(ctx context.Context, tx *ent.Client) ([]sale.DailyOrderCount, error) {
		return queryRows[sale.DailyOrderCount](ctx, tx, countOrdersSQL, bounds[:len(bounds)-1], bounds[1:], id)
	})
}
