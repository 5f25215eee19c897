-- What a worker needs to know of a queue in order to tell when to ask it again.

local SOON = 0.05

local function first_score(key)
  return tonumber(call('ZRANGE', key, 0, 0, 'WITHSCORES')[2])
end

local function next_due(errands_due)
  local never = math.huge
  local due = math.min(
    first_score(R .. 'due') or never, first_score(R .. 'waiting') or never, errands_due or never)
  return due < never and due
end

-- The parts of a Standing; see store/sharded/shard.py.
local function standing(due)
  return {
    now, totals(), due, call('ZCOUNT', R .. 'due', '-inf', now + SOON), run.errors,
    run.last_request, run.held_items or 0, run.posted_at or false, run.posts or 0,
    run.needs_cookies or 0, run.paused, run.uses_tabs or false,
  }
end
