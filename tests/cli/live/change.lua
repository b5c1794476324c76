-- Makes one change to KEYS[1], and returns the state that it then has as one string.
-- ARGV: the change ('look' makes none) and a number that no other call has. KEYS[2] is scratch.
local key, change, serial = KEYS[1], ARGV[1], tonumber(ARGV[2])
local TYPES = {'string', 'hash', 'list', 'set', 'zset', 'stream'}
-- TTLs are multiples of this many seconds, so they can be recognised later.
local TTL_STEP = 100000
math.randomseed(serial)

local function add(name, kind, index, padding)
  local text = serial .. ':' .. index .. string.rep('x', padding)
  if kind == 'string' then redis.call('append', name, text)
  elseif kind == 'hash' then redis.call('hset', name, index, text)
  elseif kind == 'list' then redis.call('rpush', name, index % 50 == 0 and text or string.rep('x', padding))
  elseif kind == 'set' then redis.call('sadd', name, text)
  elseif kind == 'zset' then redis.call('zadd', name, index, text)
  else redis.call('xadd', name, index .. '-0', 'f', text) end
end

local function build(name)
  local kind, length = TYPES[math.random(#TYPES)], ({1, 10, 200, 600})[math.random(4)]
  redis.call('del', name)
  for index = 1, length do add(name, kind, index, length < 600 and 8 or 500) end
  if kind == 'stream' then redis.call('xgroup', 'create', name, 'g', 0) end
end

local function shift(kind)
  add(key, kind, 1000 + serial, 8)
  if kind == 'hash' then
    local field = redis.call('hkeys', key)[1]
    if serial % 2 == 0 then redis.call('hdel', key, field)
    else redis.pcall('hexpire', key, TTL_STEP * math.random(9), 'fields', 1, field) end
  elseif kind == 'list' then redis.call('lpop', key)
  elseif kind == 'set' then redis.call('spop', key)
  elseif kind == 'zset' then redis.call('zpopmin', key)
  elseif kind == 'stream' then
    redis.call('xreadgroup', 'group', 'g', 'c', 'count', 1, 'streams', key, '>')
    redis.call('xtrim', key, 'maxlen', redis.call('xlen', key) - 1)
  end
end

local function ttl_class(seconds) return math.floor(seconds / TTL_STEP + 0.5) end

local function elements(kind)
  local all = {}
  if kind == 'string' then all = {redis.call('get', key)}
  elseif kind == 'set' then all = redis.call('smembers', key)
  elseif kind == 'list' then
    for index, item in ipairs(redis.call('lrange', key, 0, -1)) do all[index] = index .. item end
  elseif kind == 'zset' then
    local flat = redis.call('zrange', key, 0, -1, 'withscores')
    for at = 1, #flat, 2 do all[#all + 1] = flat[at] .. flat[at + 1] end
  elseif kind == 'hash' then
    local flat = redis.call('hgetall', key)
    for at = 1, #flat, 2 do
      local ttl = redis.pcall('httl', key, 'fields', 1, flat[at])[1] or -1
      all[#all + 1] = flat[at] .. flat[at + 1] .. ttl_class(ttl)
    end
  elseif kind == 'stream' then
    for index, entry in ipairs(redis.call('xrange', key, '-', '+')) do all[index] = cjson.encode(entry) end
    all[#all + 1] = cjson.encode(redis.call('xpending', key, 'g'))
  end
  return all
end

local kind = redis.call('type', key).ok
if change == 'delete' then redis.call('del', key)
elseif change == 'rename' then build(KEYS[2]) redis.call('rename', KEYS[2], key)
elseif change == 'recreate' or (change ~= 'look' and kind == 'none') then build(key)
elseif change == 'shift' then shift(kind)
elseif change == 'expire' then redis.call('expire', key, TTL_STEP * math.random(9))
elseif change == 'persist' then redis.call('persist', key) end

kind = redis.call('type', key).ok
local all, digest = elements(kind), 0
for _, element in ipairs(all) do digest = digest + tonumber(redis.sha1hex(element):sub(1, 8), 16) end
return string.format('%s of %d, digest %.0f, TTL %d', kind, #all, digest, ttl_class(redis.call('ttl', key)))
