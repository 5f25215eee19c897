-- What passes between shards. store/sharded/courier.py says why it arrives once.
--
-- A shard's run has these keys besides those in store/redis/lua/_crawl.lua.
--   outbox           list: parcels as their pages committed them, each beginning with where it goes
--   lane:TO          list: the sacks for one shard, which are kept until both have them for good
--   sent, released   hashes: the stamps of each lane's last sack, and of the last to be dropped
--   received         hash: the stamp of the last sack from each shard
--   journal:FROM     list: each sack's stamp, and the identities of the things that were in it
--   ahead            hash: how many things with an identity came in sacks that their sender has lost
--
-- A sack is a stamp and some parcels. A stamp is its number in its lane, and some random bytes to
-- tell it from a lost sack with that number. The stamp before the first is empty.

local STAMP, MOST_BYTES = 12, 2 ^ 22

local function stamp_of(sack) return string.sub(sack, 1, STAMP) end

local function number_of(stamp) return stamp == '' and 0 or (struct.unpack('>I6', stamp)) end

local function stamp_in(name, shard) return call('HGET', R .. name, shard) or '' end

-- How many sacks of a lane there are up to and with the one that has a stamp, if any has.
local function count_up_to(stamp, to)
  local released = stamp_in('released', to)
  if stamp == released then return 0 end
  local count = number_of(stamp) - number_of(released)
  local sack = count > 0 and call('LINDEX', R .. 'lane:' .. to, count - 1)
  return sack and stamp_of(sack) == stamp and count
end
