// Lua that the server runs as one step, so that no reader sees half of it and a restart keeps all of it or none.

/** Arguments: the seconds to live, then fields and values. */
export const STAGE = `
redis.call('HSET', KEYS[1], unpack(ARGV, 2))
redis.call('EXPIRE', KEYS[1], ARGV[1])
`;

/** Gives the staged hash KEYS[1] the name KEYS[2]. It answers 0 if that is taken and ARGV[1] does not say "replace". */
export const PUBLISH = `
if ARGV[1] ~= 'replace' and redis.call('EXISTS', KEYS[2]) == 1 then return 0 end
redis.call('RENAME', KEYS[1], KEYS[2])
redis.call('PERSIST', KEYS[2])
return 1
`;

/** Deletes the hash if it still has the id ARGV[1]. */
export const CLEAR = `
if redis.call('HGET', KEYS[1], 'id') == ARGV[1] then redis.call('UNLINK', KEYS[1]) end
`;

/**
 * Arguments: the store's id, the plan as JSON, the packed bytes of all the rows, and a value for each suffix and row.
 * It answers the first row, or -1 if the store is gone.
 */
export const WRITE = `
local key, plan, packed = KEYS[1], cjson.decode(ARGV[2]), ARGV[3]
if redis.call('HGET', key, 'id') ~= ARGV[1] then return -1 end
local count, rows = plan.count, plan.rows
if not rows then
  local first = redis.call('HINCRBY', key, 'added', count) - count
  rows = {}
  for i = 1, count do rows[i] = (first + i - 1) % plan.length end
end
local step = #packed / count
for i = 1, count do
  local field = string.format('%d', rows[i])
  if step > 0 then
    local bytes = string.sub(packed, (i - 1) * step + 1, i * step)
    if step < plan.width then
      local old = redis.call('HGET', key, field) or string.rep(string.char(0), plan.width)
      local pieces, kept, taken = {}, 0, 0
      for _, span in ipairs(plan.spans) do
        pieces[#pieces + 1] = string.sub(old, kept + 1, span.offset)
        pieces[#pieces + 1] = string.sub(bytes, taken + 1, taken + span.width)
        kept, taken = span.offset + span.width, taken + span.width
      end
      bytes = table.concat(pieces) .. string.sub(old, kept + 1)
    end
    redis.call('HSET', key, field, bytes)
  end
  for s, suffix in ipairs(plan.suffixes) do
    redis.call('HSET', key, field .. suffix, ARGV[3 + (s - 1) * count + i])
  end
end
return rows[1]
`;
