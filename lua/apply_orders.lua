-- Brings Redis up to date with one voucher's orders as Postgres has committed them. This is the only place where
-- units are released, whether by failure, cancellation or timeout.
-- ARGV     voucher ID, channel, n, the orders' checksum if all are newly confirmed (else empty), n order IDs, n users each
--          followed by their record, then the stream entries that these orders finish
-- Returns  1 if the orders showed that Redis was wrong, and the gate was closed for a new load; else 0
-- Events   the records, on the channel
-- Again    changes nothing, because a record replaces only an older version of itself
local voucher, buyers = voucher_keys(1)
local id, count, confirmed_checksum = ARGV[1], tonumber(ARGV[3]), ARGV[4]
local first_id, first_user, first_entry = 5, 5 + count, 5 + 3 * count

-- Mirrors Order.Tally in Go.
local function checksum_of(order_id, version, status)
  return status == 'CONFIRMED' and tonumber(string.sub(order_id, -9)) * (version - 1) or 0
end

local function older(a, b)
  return #a < #b or (#a == #b and a < b)
end

-- Gives every second argument from the given one: the users, or the records.
local function column(first)
  local values = {}
  for i = 1, count do
    values[i] = ARGV[first + 2 * i - 2]
  end
  return values
end

-- Writes the users and records at some places of a list, and gives how many of the users were not there. It takes the
-- list itself, because miniredis's stack has room to unpack a full batch only once.
local function store(checksum, released, list, first, last)
  if redis.call('EXISTS', voucher) == 0 then
    return 0
  end
  local added = redis.call('HSET', buyers, unpack(list, first, last))
  redis.call('HINCRBY', voucher, 'buyers', added)
  redis.call('HINCRBY', voucher, 'checksum', checksum)
  if released > 0 then
    redis.call('HINCRBY', voucher, 'taken', digits(-released))
  end
  return added
end

-- Stores the records that are newer than their buyers' entries, and says if Redis was wrong.
local function merge(users, records)
  local held = redis.call('HMGET', buyers, unpack(users))
  local latest, writes, released, checksum, wrong = {}, {}, 0, 0, false
  for i, user in ipairs(users) do
    local order_id, version, status, quantity = record_head(records[i])
    local held_id, held_version, held_status = record_head(latest[user] or held[i] or '')
    local replace = false
    if held_id == order_id then
      replace = version > held_version -- one digit each
      if replace then
        checksum = checksum + checksum_of(order_id, version, status) - checksum_of(order_id, held_version, held_status)
        if holds_units(held_status) and not holds_units(status) then
          released = released + quantity
        end
        -- Redis let through what Postgres refused. Merely releasing the unit would let it be grabbed and failed for ever.
        wrong = wrong or status == 'FAILED'
      end
    elseif not held_id or older(held_id, order_id) then
      -- Redis has lost this grab.
      wrong = wrong or holds_units(status)
      replace = not holds_units(status) and not holds_units(held_status)
    end
    if replace then
      local written = #writes
      latest[user], writes[written + 1], writes[written + 2] = records[i], user, records[i]
    end
  end
  if #writes > 0 then
    store(digits(checksum), released, writes, 1, #writes)
  end
  return wrong
end

-- A write that frees memory comes first: after it, a full Redis lets the script finish.
local decided = redis.call('HDEL', pending, unpack(ARGV, first_id, first_user - 1))
if decided > 0 and redis.call('HINCRBY', backlog, id, -decided) <= 0 then
  redis.call('HDEL', backlog, id)
end
if #ARGV >= first_entry then
  redis.call('XACK', stream, GROUP, unpack(ARGV, first_entry))
  redis.call('XDEL', stream, unpack(ARGV, first_entry))
end

local records, wrong = column(first_user + 1), nil
if decided == count and confirmed_checksum ~= '' then
  -- While an order is pending nothing else replaces its buyer's entry, so there is nothing to compare.
  wrong = store(confirmed_checksum, 0, ARGV, first_user, first_entry - 1) > 0
else
  wrong = merge(column(first_user), records)
end
redis.call('PUBLISH', ARGV[2], table.concat(records, '\0'))
return wrong and redis.call('HDEL', voucher, 'open') or 0
