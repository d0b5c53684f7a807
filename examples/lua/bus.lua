-- Each request leaves a listener behind, and the listener keeps the request's page.
Bus = { listeners = { shutdown = {} } }

local function serve(request)
  local page = string.rep("x", 2000) .. request
  table.insert(Bus.listeners.shutdown, function() return page end)
end

for request = 1, 5000 do serve(request) end
