// Attaches Telltale's probe to this thread of Node. `record` warns if it never does.
"use strict";

function attach() {
  const addon = { exports: {} };
  process.dlopen(addon, `${__dirname}/../node.so`);
  const { constants, performance } = require("node:perf_hooks");
  const { isMainThread, threadId } = require("node:worker_threads");
  addon.exports.attach(
    process.versions.node,
    isMainThread ? "main" : `worker ${threadId}`,
    constants.NODE_PERFORMANCE_GC_MINOR,
    constants.NODE_PERFORMANCE_GC_MAJOR,
  );

  // An observer would get its entries late, and not at all before process.exit.
  let owner = performance;
  while (!Object.getOwnPropertyDescriptor(owner, "measure")) {
    owner = Object.getPrototypeOf(owner);
  }
  const now = performance.now.bind(performance);
  owner.measure = new Proxy(owner.measure, {
    apply(measure, self, args) {
      const entry = Reflect.apply(measure, self, args);
      if (entry) addon.exports.measure(entry.name, now() - entry.startTime, entry.duration);
      return entry;
    },
  });
}

try {
  if (!process.versions.bun && !process.versions.deno) attach();
} catch {
  // This Node lacks something that the probe needs, or was told to load no addons.
}
