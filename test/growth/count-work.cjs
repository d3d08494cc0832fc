// Preloaded into a run of the command. At exit it writes how much work the run did to the file named by WORK_FILE.
const fs = require("node:fs");
const { Session } = require("node:inspector");
const v8 = require("node:v8");

// Any new flag makes V8 refuse the code cache, whose code has no counters. This one also steadies allocation.
v8.setFlagsFromString("--no-opt");
const inspector = new Session();
inspector.connect();
inspector.post("Profiler.enable");
inspector.post("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
const collections = new v8.GCProfiler();
collections.start();

let bytesWritten = 0;
let writing = false;
for (const name of ["writeSync", "writeFileSync"]) {
  const write = fs[name];
  fs[name] = (file, data, ...rest) => {
    // One of them may call the other.
    if (writing) return write(file, data, ...rest);
    writing = true;
    try {
      const written = write(file, data, ...rest);
      bytesWritten += written ?? Buffer.byteLength(data);
      return written;
    } finally {
      writing = false;
    }
  };
}

const sum = (items, size) => items.reduce((total, item) => total + size(item), 0);

process.on("exit", () => {
  const freed = ({ beforeGC, afterGC }) => beforeGC.heapStatistics.usedHeapSize - afterGC.heapStatistics.usedHeapSize;
  const bytesAllocated = v8.getHeapStatistics().used_heap_size + sum(collections.stop().statistics, freed);
  inspector.post("Profiler.takePreciseCoverage", (_failure, { result }) => {
    const { functions } = result.find(({ url }) => url.endsWith("tandem.cjs"));
    const steps = sum(functions, ({ ranges }) => sum(ranges, ({ count }) => count));
    fs.writeFileSync(process.env.WORK_FILE, JSON.stringify({ steps, bytesAllocated, bytesWritten }));
  });
});
