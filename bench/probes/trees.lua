-- As trees.scm.

local function tree(depth)
  if depth == 0 then return nil end
  return {tree(depth - 1), tree(depth - 1)}
end

Kept = tree(14)
for _ = 1, tonumber(arg[1]) do tree(14) end
