-- The seen-set: keys spread over many small hashes, which Redis keeps as compact lists.
--
-- One bucket is split whenever the average grows past LOAD (linear hashing), so at any size the
-- buckets stay under Redis's default limit of 128 fields. A value is HELD if a request holds the
-- key, and GIVEN_UP once it was redirected away from it. A longer one is a place in a backlog.

local LOAD, HELD, GIVEN_UP = 40, '1', '0'

local function hash(key) return tonumber(string.sub(redis.sha1hex(key), 1, 8), 16) end

local function round() return 2 ^ (select(2, math.frexp(run.buckets)) - 1) end

local function bucket_of(key)
  local size = round()
  local number = hash(key) % (2 * size)
  return R .. 'seen:' .. (number < run.buckets and number or number - size)
end

local function split()
  local size, new = round(), run.buckets
  local source = R .. 'seen:' .. (new - size)
  local fields, moved, names = call('HGETALL', source), {}, {}
  for i = 1, #fields, 2 do
    if hash(fields[i]) % (2 * size) == new then
      names[#names + 1] = fields[i]
      moved[#moved + 1] = fields[i]
      moved[#moved + 1] = fields[i + 1]
    end
  end
  if #names > 0 then
    call('HSET', R .. 'seen:' .. new, unpack(moved))
    call('HDEL', source, unpack(names))
  end
  run.buckets = new + 1
end

local function count_as_seen()
  run.seen = run.seen + 1
  if run.seen > run.buckets * LOAD then split() end
end

-- Marks a key as seen, and returns whether it was new.
local function see(key)
  if call('HSETNX', bucket_of(key), key, HELD) == 0 then return false end
  count_as_seen()
  return true
end

local function forget(key) run.seen = run.seen - call('HDEL', bucket_of(key), key) end

local function give_up(key)
  local bucket = bucket_of(key)
  if call('HEXISTS', bucket, key) == 1 then call('HSET', bucket, key, GIVEN_UP) end
end

local function take_back(key) return call('HSET', bucket_of(key), key, HELD) end
