-- The shelves. store/protocol.py says what each is for.

local PAGES, RUN = 0, 3
local reached = prefix .. 'reached'

local function shelf_key(shelf) return (shelf == RUN and R or prefix) .. 'shelf:' .. shelf end

local function shelve(shelving)
  local number = run.number or 0
  for _, entry in ipairs(shelving.put) do
    local shelf, key, value = unpack(entry)
    if value == '' then
      call('HDEL', shelf_key(shelf), key)
    else
      call('HSET', shelf_key(shelf), key, value)
    end
    if shelf == PAGES then call('ZADD', reached, number, key) end
  end
  for _, key in ipairs(shelving.reached) do call('ZADD', reached, number, key) end
end

local function empty_shelves()
  for shelf = PAGES, RUN do call('UNLINK', shelf_key(shelf)) end
  call('UNLINK', reached)
end
