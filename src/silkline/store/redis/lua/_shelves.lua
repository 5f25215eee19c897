-- The shelves. store/protocol.py says what each is for.

local PAGES, RUN = 0, 3
local reached = prefix .. 'reached'

local function shelf_key(shelf) return (shelf == RUN and R or prefix) .. 'shelf:' .. shelf end

-- A page's score in `reached` is the number of the last run to reach it. Two shards may have one key,
-- so there it is less by a fraction that says when the value was put.
local function fraction_for(time) return run.shard and 1 - time / 2 ^ 32 or 0 end

local function reach(key)
  local fraction = 0
  if run.shard then
    local score = tonumber(call('ZSCORE', reached, key))
    if not score then return end
    fraction = math.ceil(score) - score
  end
  call('ZADD', reached, (run.number or 0) - fraction, key)
end

-- Of two values for a key of PAGES, the later has the greater.
local function recency(key)
  local score = tonumber(call('ZSCORE', reached, key)) or 0
  return score - math.floor(score)
end

local function shelve(shelving)
  local score = (run.number or 0) - fraction_for(now)
  for _, entry in ipairs(shelving.put) do
    local shelf, key, value = unpack(entry)
    if value == '' then
      call('HDEL', shelf_key(shelf), key)
    else
      call('HSET', shelf_key(shelf), key, value)
    end
    if shelf == PAGES then call('ZADD', reached, score, key) end
  end
  for _, key in ipairs(shelving.reached) do reach(key) end
end

local function empty_shelves()
  for shelf = PAGES, RUN do call('UNLINK', shelf_key(shelf)) end
  call('UNLINK', reached)
end
