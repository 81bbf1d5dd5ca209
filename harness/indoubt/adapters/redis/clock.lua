-- Goes in front of a script, on one line, and gives it a `redis` whose clock is the world's.
-- The server holds a deadline as BASE plus the world's time, thousands of years off, so it expires nothing itself.
local redis = (function(real)
  local BASE = tonumber(table.remove(ARGV))
  local NOW = tonumber(table.remove(ARGV))
  local SPAN = 1e13
  local UNITS = {EX = {1000, NOW}, PX = {1, NOW}, EXAT = {1000, 0}, PXAT = {1, 0}}
  local OPTIONS_FROM = {SET = 4, GETEX = 3}
  local SETS = {SETEX = 'EX', PSETEX = 'PX'}
  local EXPIRES = {EXPIRE = 'EX', PEXPIRE = 'PX', EXPIREAT = 'EXAT', PEXPIREAT = 'PXAT'}
  local ASKS = {TTL = 'EX', PTTL = 'PX', EXPIRETIME = 'EXAT', PEXPIRETIME = 'PXAT'}

  -- Nil for a value that the server is to refuse in its own words.
  local function held(value, unit, least)
    local count = tonumber(value)
    if not count or count % 1 ~= 0 or count < least or tostring(value):find('%.%d*$') then return nil end
    local at = count * UNITS[unit][1] + UNITS[unit][2]
    return at <= NOW and '1' or string.format('%.0f', BASE + math.min(at, SPAN - 1))
  end

  local function translated(name, words)
    if OPTIONS_FROM[name] then
      local first
      for i = OPTIONS_FROM[name], #words - 1 do
        local unit = tostring(words[i]):upper()
        first = first or (UNITS[unit] and unit)
        if UNITS[unit] and unit ~= first then return {name} end -- two units are refused
        local at = UNITS[unit] and held(words[i + 1], unit, 1)
        if at then words[i], words[i + 1] = 'PXAT', at end
      end
    elseif SETS[name] and #words == 4 and held(words[3], SETS[name], 1) then
      return {'SET', words[2], words[4], 'PXAT', held(words[3], SETS[name], 1)}
    elseif EXPIRES[name] and #words > 2 and held(words[3], EXPIRES[name], -math.huge) then
      words[1], words[3] = 'PEXPIREAT', held(words[3], EXPIRES[name], -math.huge)
    elseif name == 'RESTORE' and #words > 3 and held(words[3], 'PX', 1) then
      local unit = 'PX'
      for i = 5, #words do
        if tostring(words[i]):upper() == 'ABSTTL' then unit = 'PXAT' end
      end
      words[3], words[#words + 1] = held(words[3], unit, 1), 'ABSTTL'
    end
    return words
  end

  local function through(call)
    return function(...)
      local words = {...}
      local name = tostring(words[1]):upper()
      if name == 'TIME' then
        return {string.format('%.0f', math.floor(NOW / 1000)), string.format('%.0f', NOW % 1000 * 1000)}
      end
      local at = ASKS[name] and #words == 2 and real.call('PEXPIRETIME', words[2]) - BASE
      if at and at >= 0 and at < SPAN then
        local unit = UNITS[ASKS[name]]
        return math.floor((at - unit[2]) / unit[1] + 0.5)
      end
      return call(unpack(translated(name, words)))
    end
  end

  return setmetatable({call = through(real.call), pcall = through(real.pcall)}, {__index = real})
end)(redis);
