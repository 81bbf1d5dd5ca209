-- Deletes the keys that are due on the world's clock. See clock.lua for how a deadline is held.
-- 'open' also returns the keys that expire on the real clock, and 'adopt' moves those in KEYS to the world's, counting
-- from SINCE. 'close' moves all of the world's to the real clock.
local task, NOW, BASE, SINCE = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
local SPAN = 1e13
local older = {}
redis.call('PEXPIRETIME', '') -- a server that lacks it must say so even when it is empty

for _, key in ipairs(task == 'adopt' and KEYS or redis.call('KEYS', '*')) do
  local at = redis.call('PEXPIRETIME', key)
  if at > 0 and at < SPAN and task == 'open' then
    older[#older + 1] = key
  elseif at > 0 and at < SPAN and task == 'adopt' then
    at = BASE + math.min(SINCE + math.ceil(redis.call('PTTL', key) / 1000) * 1000, SPAN - 1)
    redis.call('PEXPIREAT', key, string.format('%.0f', at))
  end
  if at >= BASE and at <= BASE + NOW then
    redis.call('DEL', key)
  elseif at >= BASE and at < BASE + SPAN and task == 'close' then
    redis.call('PEXPIRE', key, string.format('%.0f', at - BASE - NOW))
  end
end
return older
