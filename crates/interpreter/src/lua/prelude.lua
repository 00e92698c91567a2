-- Turns a fresh Lua 5.2 into the world that Karmada's scripts expect.
--
-- Whatever loops over a table is written here and not left to C, because the time limit is only checked between Lua
-- instructions. Everything is captured in locals first, so a script that replaces a global cannot weaken a guard.
local native = ...
local caught, number_text, too_long, max_string = native.caught, native.number_text, native.too_long, native.max_string
local error, type, select, floor, rawset, setmetatable = error, type, select, math.floor, rawset, setmetatable
local c_pcall, c_next, c_tostring, c_tonumber, c_concat = pcall, next, tostring, tonumber, table.concat

-- The operand that the translation of a script puts beside `..` and before `{`.
local operators = {}
local gopher = setmetatable({}, operators)
__gopher = gopher

local function expect(kind, value, name)
  if type(value) ~= kind then
    error("bad argument to '" .. name .. "' (" .. kind .. " expected, got " .. type(value) .. ")")
  end
end

-- Errors

local function settle(ok, ...)
  if ok then return true, ... end
  return false, caught((...))
end

local function protected(...) return settle(c_pcall(...)) end
pcall = protected

-- The handler runs after the stack has unwound. Called in place, it could find the time limit switched off.
local function handle(handler, ok, ...)
  if ok then return true, ... end
  return false, (select(2, protected(handler, ...)))
end

function xpcall(f, handler) return handle(handler, protected(f)) end

-- Numbers and text

local function text(value)
  local kind = type(value)
  if kind == "string" then return value end
  if kind == "number" then return number_text(value) end
  error("attempt to concatenate a " .. kind .. " value")
end

-- `a .. b` arrives as `a .. __gopher .. b`, which Lua folds from the right.
local right
function operators.__concat(a, b)
  if a == gopher then
    right = text(b)
    return gopher
  end
  local left = text(a)
  if #left + #right > max_string then too_long() end
  return left .. right
end

function tostring(value)
  if type(value) == "number" then return number_text(value) end
  return c_tostring(value)
end

local find = string.find
function tonumber(value, base)
  if type(value) ~= "string" then return c_tonumber(value) end
  if base ~= nil and base ~= 10 then return c_tonumber(value, base) end
  local number = c_tonumber(value)
  -- gopher-lua takes an exponent only after a decimal point, so a hash such as "12e45" is no number.
  if number and find(value, "^[^.xX]*[eE]") then return nil end
  return number
end

local next_match = string.gmatch
function string.gmatch(subject, pattern)
  local from = 0
  local function advance(offset, ...)
    from = offset
    return ...
  end
  return function()
    if from then return advance(next_match(subject, pattern, from)) end
  end
end
string.gfind = string.gmatch

-- Tables

-- A stable merge sort, which also puts up with an order such as `a <= b`.
local function sort(list, before, low, high, spare)
  if low >= high then return end
  local middle = floor((low + high) / 2)
  sort(list, before, low, middle, spare)
  sort(list, before, middle + 1, high, spare)
  if not before(list[middle + 1], list[middle]) then return end
  for i = low, middle do spare[i] = list[i] end
  local i, j = low, middle + 1
  for place = low, high do
    if i > middle then return end
    if j <= high and before(list[j], spare[i]) then
      list[place], j = list[j], j + 1
    else
      list[place], i = spare[i], i + 1
    end
  end
end

local function less(a, b) return a < b end

function table.sort(list, before)
  expect("table", list, "sort")
  sort(list, before or less, 1, #list, {})
end

function table.insert(list, ...)
  expect("table", list, "insert")
  local position, value = ...
  if select("#", ...) < 2 then
    position, value = #list + 1, position
  end
  for i = #list, position, -1 do list[i + 1] = list[i] end
  list[position] = value
end

function table.remove(list, position)
  expect("table", list, "remove")
  local last = #list
  if position == nil or position < 1 then position = last end
  if last == 0 or position > last then return nil end
  local removed = list[position]
  for i = position, last do list[i] = list[i + 1] end
  return removed
end

function table.concat(list, separator, first, last)
  expect("table", list, "concat")
  separator = text(separator or "")
  if first == nil or first < 1 then first = 1 end
  if last == nil or last > #list then last = #list end
  local pieces, length = {}, 0
  for i = first, last do
    local piece = text(list[i])
    length = length + #piece + #separator
    if length > max_string then too_long() end
    pieces[#pieces + 1] = piece
  end
  return c_concat(pieces, separator)
end

function table.getn(list) return #list end

function table.maxn(list)
  local most = 0
  for key in c_next, list do
    if type(key) == "number" and key > most then most = key end
  end
  return most
end

-- The order of keys
--
-- gopher-lua visits names in the order in which they were assigned. Lua 5.2's order differs from state to state, so a
-- list built from it would change with each call, and each change would be a write. Here numbers come first, then the
-- names that a table began with in sorted order, then those assigned later.
local ranks_in, last_rank = setmetatable({}, { __mode = "k" }), 0

local ranked = {}
function ranked.__newindex(map, key, value)
  rawset(map, key, value)
  if type(key) == "string" and value ~= nil then
    local ranks = ranks_in[map] or {}
    last_rank = last_rank + 1
    ranks_in[map], ranks[key] = ranks, ranks[key] or last_rank
  end
end

-- `{ ... }` arrives as `__gopher ^ { ... }`.
function operators.__pow(_, map) return setmetatable(map, ranked) end

local function key_order(map)
  local ranks = ranks_in[map] or {}
  return function(a, b)
    local kind = type(a)
    if kind ~= type(b) then return kind < type(b) end
    if ranks[a] ~= ranks[b] then return (ranks[a] or 0) < (ranks[b] or 0) end
    if kind == "string" or kind == "number" then return a < b end
    return c_tostring(a) < c_tostring(b)
  end
end

-- `cleared` is a key that has just been removed, and still needs its place.
local function keys_in_order(map, cleared)
  local keys = { cleared }
  for key in c_next, map do keys[#keys + 1] = key end
  sort(keys, key_order(map), 1, #keys, {})
  return keys
end

local function first_key(map)
  local key_before, least = key_order(map), nil
  for key in c_next, map do
    if least == nil or key_before(key, least) then least = key end
  end
  return least
end

-- A walk with `next` sorts once, and not at each step.
local walks = setmetatable({}, { __mode = "k" })

local function key_after(map, previous)
  local walk = walks[map]
  if walk == nil or walk.keys[walk.at] ~= previous then
    local cleared = nil
    if map[previous] == nil then cleared = previous end
    walk = { keys = keys_in_order(map, cleared), at = 1 }
    while walk.keys[walk.at] ~= previous do walk.at = walk.at + 1 end
    walks[map] = walk
  end
  local key
  repeat
    walk.at = walk.at + 1
    key = walk.keys[walk.at]
  until key == nil or map[key] ~= nil
  return key
end

function next(map, previous)
  expect("table", map, "next")
  local key
  if previous == nil then
    walks[map], key = nil, first_key(map)
  else
    key = key_after(map, previous)
  end
  if key == nil then return nil end
  return key, map[key]
end

function pairs(map)
  expect("table", map, "pairs")
  local keys, visited = keys_in_order(map), 0
  local count = #keys
  local function step()
    while visited < count do
      visited = visited + 1
      local key = keys[visited]
      if map[key] ~= nil then return key, map[key] end
    end
  end
  return step, map, nil
end

-- The rest of the world

_VERSION, unpack = "Lua 5.1", table.unpack
math.huge = 1.7976931348623157e308
function math.mod(a, b) return a % b end
local log = math.log
function math.log10(x) return log(x, 10) end

local modules = { _G = _G, kube = native.kube, math = math, os = os, string = string, table = table }
package = { loaded = modules, preload = {} }
function require(name)
  if modules[name] == nil then
    local load = package.preload[name] or error("module '" .. c_tostring(name) .. "' not found")
    modules[name] = load(name) or true
  end
  return modules[name]
end

local function forbid(library, prefix, names)
  for _, name in ipairs(names) do
    library[name] = function() error(prefix .. name .. " is not available to interpreter scripts") end
  end
end

forbid(string, "string.", { "dump", "gsub", "rep" })
forbid(_G, "", {
  "collectgarbage", "dofile", "getfenv", "getmetatable", "load", "loadfile", "loadstring", "module", "newproxy",
  "rawequal", "rawget", "rawset", "setfenv", "setmetatable",
})
