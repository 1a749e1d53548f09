// Lends Playwright to browser.py. Each line on stdin is a call, and each line on stdout its answer.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const { chromium } = createRequire(new URL("../web/", import.meta.url))("playwright-core");
const objects = [chromium];

const isPlain = (value) =>
  Object(value) !== value || Array.isArray(value) || value.constructor === Object;

function pack(value) {
  if (Array.isArray(value)) return value.map(pack);
  if (value instanceof Error) return value.stack;
  return isPlain(value) ? (value ?? null) : { $object: objects.push(value) - 1 };
}

async function call({ object, path, values }) {
  const owner = path.slice(0, -1).reduce((at, name) => at[name], objects[object]);
  return pack(await owner[path.at(-1)](...values));
}

for await (const line of createInterface({ input: process.stdin })) {
  const answer = await call(JSON.parse(line)).then(
    (value) => ({ value }),
    (fault) => ({ fault: fault.message }),
  );
  console.log(JSON.stringify(answer));
}
