// For each path on stdin, prints a line of JSON with what the trace engine of Chrome's DevTools
// made of that file.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const require = createRequire(new URL("../web/", import.meta.url));

// The engine reports faults on the console.
async function trace(path) {
  globalThis.DOMRect ??= class {};
  const { Processor } = await import(require.resolve("@paulirish/trace_engine"));
  const complaints = [];
  console.error = console.warn = (...words) => complaints.push(words.join(" "));
  const processor = Processor.TraceProcessor.createWithAllHandlers();
  await processor.parse(JSON.parse(readFileSync(path, "utf8")).traceEvents, {});
  const { Meta, Renderer } = processor.data;
  // An event that does not nest gets no node, and so no depth.
  const describe = (event) => ({ ...event, depth: Renderer.entryToNode.get(event)?.depth ?? null });
  const tracks = [...Renderer.processes].flatMap(([pid, { threads }]) =>
    [...threads].map(([tid, { name, entries }]) => ({
      process: Meta.processNames.get(pid).args.name,
      pid,
      tid,
      name,
      slices: entries.map(describe),
    })),
  );
  return { complaints, tracks };
}

for await (const path of createInterface({ input: process.stdin }))
  console.log(JSON.stringify(await trace(path)));
