// Makes garbage on two threads, blocks its event loop once, and leaves by process.exit.
const { Worker, isMainThread } = require("node:worker_threads");

function churn() {
  const kept = [];
  for (let i = 0; i < 3e6; i++) kept[i % 7e5] = { i, text: `n${i}` };
}

function block(milliseconds) {
  const until = performance.now() + milliseconds;
  while (performance.now() < until);
}

churn();
if (isMainThread) {
  new Worker(__filename).on("exit", () =>
    setTimeout(() => {
      const start = performance.now();
      block(200);
      const { duration } = performance.measure("blocked", { start });
      console.log(`measured ${duration}`);
      process.exit(0);
    }, 300),
  );
}
