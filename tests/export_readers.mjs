// Opens exports in their real readers. For each line ["speedscope" | "trace", PATH] on stdin, prints
// a line of JSON with what the reader made of the file.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const web = new URL("../web/", import.meta.url);
const require = createRequire(web);
let browser;

// Speedscope's own page, in Chromium, saves its model of what it imported.
async function speedscope(path) {
  browser ??= await require("playwright-core").chromium.launch({
    executablePath: "/usr/bin/chromium",
    args: ["--host-resolver-rules=MAP * ~NOTFOUND"],
  });
  const page = await browser.newPage({ viewport: { width: 800, height: 100 } });
  await page.goto(new URL("node_modules/speedscope/dist/release/index.html", web).href);
  await page.setInputFiles("input[type=file]", path);
  const saving = page.getByText("Export").click();
  const [download] = await Promise.all([page.waitForEvent("download"), saving]);
  const saved = JSON.parse(readFileSync(await download.path(), "utf8"));
  await page.close();
  return saved;
}

// The engine of the Performance panel in Chrome's DevTools. It reports faults on the console.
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

for await (const line of createInterface({ input: process.stdin })) {
  const [reader, path] = JSON.parse(line);
  console.log(JSON.stringify(await { speedscope, trace }[reader](path)));
}
await browser?.close();
