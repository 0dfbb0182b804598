-- Decides a batch of grabs on one shard. Each decision sees the earlier ones.
-- ARGV     deadline in microseconds, backlog limit, shard, then for each voucher: ID, n, n users, n quantities
-- Returns  the time, one letter for each grab (none past the deadline), the A's records as one string, then each O's
--          A accepted, O already ordered, N not started, E ended, P paused, Q quantity too large, S sold out,
--          L not enough stock, D draft, C gate closed or not loaded, B backlog full
-- Events   one stream entry for each voucher with winners
-- Again    finds the winners' orders and answers O
local EPOCH_MICROS = 1704067200000000
local NONE = {}

local now = now_micros()
local reply, letters, answered, entries = { now, '', '' }, {}, 0, {}
if now > tonumber(ARGV[1]) then
  return reply
end

local shard, format = tonumber(ARGV[3]), string.format
local tick, room -- read with the first winner, because most batches have none

-- Parsing a number costs as much as the rest of a refusal, and a batch holds few different ones.
local numbers = setmetatable({}, { __index = function(known, text)
  known[text] = tonumber(text)
  return known[text]
end })

-- The ID is seconds * 2^32 + microsecond * 16 + shard. That is too long for a Lua number, so it is worked out in two
-- decimal halves, from 2^32 = 42949 * 10^5 + 67296.
local function next_order_id()
  tick = tick + 1
  local microsecond = tick % 1000000
  local seconds = (tick - microsecond) / 1000000
  local low = seconds * 67296 + microsecond * 16 + shard
  local last_five = low % 100000
  return format('%d%05d', seconds * 42949 + (low - last_five) / 100000, last_five)
end

local function refusal_for_all(open, draft, begins, ends, paused)
  if not open then return 'C' end
  if draft == '1' then return 'D' end
  if now < tonumber(begins) then return 'N' end
  if ends ~= '' and now >= tonumber(ends) then return 'E' end
  if paused == '1' then return 'P' end
end

local function grab(voucher, buyers, id, first, count)
  local open, draft, begins, ends, paused, max_quantity, stock, taken, price = unpack(
    redis.call('HMGET', voucher, 'open', 'draft', 'begins', 'ends', 'paused', 'max_quantity', 'stock', 'taken', 'price'))
  local refusal = refusal_for_all(open, draft, begins, ends, paused)
  local orders, remaining = NONE, 0
  if open then
    orders = redis.call('HMGET', buyers, unpack(ARGV, first, first + count - 1))
    remaining, max_quantity = numbers[stock] - numbers[taken], numbers[max_quantity]
  end

  local won, written, records, by_user, by_id, terms = NONE, 0, nil, nil, nil, nil
  for i = 1, count do
    local user, quantity = ARGV[first + i - 1], numbers[ARGV[first + count + i - 1]]
    local record, letter = won[user] or orders[i], nil
    if record and holds_units(select(3, record_head(record))) then
      letter, reply[#reply + 1] = 'O', record
    elseif refusal then
      letter = refusal
    elseif quantity > max_quantity then
      letter = 'Q'
    elseif remaining <= 0 then
      letter = 'S'
    elseif quantity > remaining then
      letter = 'L'
    else
      if not tick then
        tick = math.max(tonumber(redis.call('GET', counter) or 0), now - EPOCH_MICROS - 1)
        room = ARGV[2] - redis.call('HLEN', pending)
      end
      if room <= 0 then
        letter = 'B'
      else
        if written == 0 then
          won, records, by_user, by_id, terms = {}, {}, {}, {}, ' ' .. id .. ' ' .. price .. ' - - - - - '
        end
        local order_id = next_order_id()
        record = order_id .. ' 1 PENDING ' .. ARGV[first + count + i - 1] .. terms .. user .. '\0'
        letter, won[user] = 'A', record
        by_user[written + 1], by_user[written + 2] = user, record
        by_id[written + 1], by_id[written + 2] = order_id, record
        written, remaining, room = written + 2, remaining - quantity, room - 1
        records[written / 2] = record
      end
    end
    answered = answered + 1
    letters[answered] = letter
  end

  if written > 0 then
    entries[#entries + 1] = table.concat(records, '\0')
    -- A full Redis refuses a script's first write or none, so this is all or nothing.
    redis.call('XADD', stream, '*', 'orders', entries[#entries])
    redis.call('SET', counter, digits(tick))
    redis.call('HSET', pending, unpack(by_id))
    redis.call('HINCRBY', backlog, id, written / 2)
    redis.call('HINCRBY', voucher, 'buyers', redis.call('HSET', buyers, unpack(by_user)))
    redis.call('HSET', voucher, 'taken', digits(stock - remaining))
  end
end

local at = 4
for n = 1, (#KEYS - 5) / 3 do
  local voucher, buyers = voucher_keys(n)
  local count = numbers[ARGV[at + 1]]
  grab(voucher, buyers, ARGV[at], at + 2, count)
  at = at + 2 + 2 * count
end
reply[2], reply[3] = table.concat(letters), table.concat(entries, '\0')
return reply
