package main

import (
	"time"

	"github.com/flashsale/flashsale/internal/bench"
)

// The names of figures. Up to a colon, a name is also the unit.
const (
	answered    = "requests/s"
	confirmed   = "orders/s"
	replyMedian = "ms to reply, p50"
	pushMedian  = "ms to push, p50"
	pushTail    = "ms to push, p99"
	socketSize  = "KiB a socket"
	allTold     = "ms until all are told"
	startup     = "ms to ready"
	turnedAway  = "requests turned away"
)

const theBaseline = "baseline"

var (
	product  = setup{}
	baseline = setup{baseline: true}

	// The baseline gets a smaller crowd where it is much slower, so that both sides run for a few seconds.
	fewWin         = rush{users: 100_000, stock: 500}
	fewWinBaseline = rush{users: 30_000, stock: 150}
	allWin         = rush{users: 100_000, stock: 100_000}
	allWinBaseline = rush{users: 1_500, stock: 1_500}
)

func atLeast(bound float64) target { return target{AtLeast: bound} }
func atMost(bound float64) target  { return target{AtMost: bound} }

// versusBaseline sends the same rush to both.
func versusBaseline(name string, on setup, r rush, rows ...row) scenario {
	other := on
	other.baseline = true
	return scenario{name: name, rounds: 3, subject: side{on, r.run}, reference: side{other, r.run}, against: theBaseline, rows: rows}
}

var scenarios = []scenario{
	{
		name: "grabs", rounds: 5, against: theBaseline,
		subject: side{product, fewWin.run}, reference: side{baseline, fewWinBaseline.run},
		rows: []row{{"Grabs over HTTP, 0.5% win", answered, atLeast(3)}},
	},
	{
		name: "orders", rounds: 5, against: theBaseline,
		subject: side{product, allWin.run}, reference: side{baseline, allWinBaseline.run},
		rows: []row{{"Orders confirmed, all win", confirmed, atLeast(40)}},
	},
	versusBaseline("push", product, rush{users: 5_000, stock: 5_000, Plan: bench.Plan{Rate: 1_000, Watch: 5_000}},
		row{"Grab to pushed CONFIRMED at 1,000 a second", pushTail, atMost(0.01)},
		row{title: "The same, at the median", figure: pushMedian}),
	versusBaseline("lone", product, rush{users: 200, stock: 200, Plan: bench.Plan{Connections: 1, Pause: 5 * time.Millisecond}},
		row{"A lone grab on an idle service", replyMedian, atMost(1)}),
	{
		name: "sockets", rounds: 3, subject: side{product, waitingSockets},
		rows: []row{{"10,000 sockets, each waiting on an order", socketSize, atMost(40)}},
	},
	{
		name: "page", rounds: 3, against: "its grabs",
		subject:   side{product, rush{users: 100_000, stock: 500, Plan: bench.Plan{Page: true}}.run},
		reference: side{product, fewWin.run},
		rows:      []row{{"The product page, signed in", answered, atLeast(1)}},
	},
	versusBaseline("vouchers", product, rush{users: 80_000, stock: 1_000, vouchers: 1_000},
		row{"Grabs on 1,000 vouchers at once", answered, atLeast(2)}),
	{
		name: "crowd", rounds: 1, against: "100,000 users",
		subject: side{product, rush{users: 1_000_000, stock: 5_000}.run}, reference: side{product, fewWin.run},
		rows: []row{{"Grabs by 1,000,000 users, 0.5% win", answered, atLeast(0.8)}},
	},
	{
		name: "crowd-orders", rounds: 1, against: "100,000 users",
		subject: side{product, rush{users: 1_000_000, stock: 1_000_000}.run}, reference: side{product, allWin.run},
		rows: []row{{"Orders confirmed for 1,000,000 users", confirmed, atLeast(0.8)}},
	},
	// Before history, whose large sales would be loaded into Redis again while the lists are timed.
	{name: "lists", rounds: 1, subject: side{setup{history: true}, timeLists}, rows: listRows()},
	{
		name: "history", rounds: 3, against: "none stored",
		subject: side{setup{history: true}, allWin.run}, reference: side{product, allWin.run},
		rows: []row{{"Orders confirmed, 5,000,000 already stored", confirmed, atLeast(0.8)}},
	},

	versusBaseline("socket-grabs", product, rush{users: 10_000, stock: 50, Plan: bench.Plan{Sockets: true}},
		row{title: "Grabs over 10,000 open sockets", figure: answered}),
	versusBaseline("rs256", setup{algorithm: "RS256"}, rush{users: 12_000, stock: 60},
		row{title: "Grabs with RS256 tokens", figure: answered}),
	versusBaseline("es256", setup{algorithm: "ES256"}, rush{users: 12_000, stock: 60},
		row{title: "Grabs with ES256 tokens", figure: answered}),
	{
		name: "spread-orders", rounds: 3, against: "one voucher",
		subject: side{product, rush{users: 100_000, stock: 100_000, vouchers: 16}.run}, reference: side{product, allWin.run},
		rows: []row{{title: "Orders confirmed, all win, 16 vouchers", figure: confirmed}},
	},
	{
		name: "cluster", rounds: 3, against: "one Redis",
		subject:   side{setup{cluster: true}, rush{users: 50_000, stock: 50_000, vouchers: 16}.run},
		reference: side{product, rush{users: 50_000, stock: 50_000, vouchers: 16}.run},
		rows:      []row{{title: "Orders confirmed on Redis Cluster, 16 vouchers", figure: confirmed}},
	},
	versusBaseline("distant", setup{distant: true}, rush{users: 20_000, stock: 100},
		row{title: "Grabs, 2 ms from each store", figure: answered}),
	{
		name: "distant-orders", rounds: 3, against: theBaseline,
		subject:   side{setup{distant: true}, rush{users: 40_000, stock: 40_000}.run},
		reference: side{setup{distant: true, baseline: true}, rush{users: 50, stock: 50}.run},
		rows:      []row{{title: "Orders confirmed, 2 ms from each store", figure: confirmed}},
	},
	{
		name: "watchers", rounds: 3, subject: side{product, watchVoucher},
		rows: []row{{title: "An edit reaches 10,000 watchers", figure: allTold}, {title: "10,000 watchers of a voucher", figure: socketSize}},
	},
	{
		name: "startup", rounds: 5, against: theBaseline,
		subject: side{product, timeStartup}, reference: side{baseline, timeStartup},
		rows: []row{{title: "Start-up, with the tables in place", figure: startup}},
	},
}
