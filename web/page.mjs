// What the scripts share that bundle a page as C source:  node SCRIPT OUTPUT.c DEPFILE
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

export const folder = dirname(fileURLToPath(import.meta.url));

// It asks to be in every copy, whole.
const PREACT_LICENCE = readFileSync(resolve(folder, "node_modules/preact/LICENSE"), "utf8");

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16" fill="#e8770e"><path d="M1 2h14v3H1zM1 6.5h10v3H1zM1 11h5v3H1z"/></svg>`;

/** The HTML before a page's body, the element that ends it, and the files that they come from.
 * The page can run no other script, and can reach no address but `connectsTo`. */
export async function bundlePage(entry, connectsTo = "'none'") {
  const { outputFiles, metafile } = await build({
    absWorkingDir: folder,
    entryPoints: [entry],
    outdir: "bundle",
    write: false,
    metafile: true,
    bundle: true,
    minify: true,
    target: ["chrome111", "firefox115", "safari16.4"],
    banner: { js: `/* This page holds Preact.\n\n${PREACT_LICENCE}*/` },
  });
  const [script, style] = [".js", ".css"].map(
    (ending) => outputFiles.find((file) => file.path.endsWith(ending)).text,
  );
  const digest = createHash("sha256").update(script).digest("base64");
  const policy = `default-src 'none'; script-src 'sha256-${digest}'; style-src 'unsafe-inline'; img-src data:; connect-src ${connectsTo}; base-uri 'none'; form-action 'none'`;
  const head = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Dwell</title>
<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(ICON)}">
<style>${style}</style>`;
  const inputs = [...Object.keys(metafile.inputs), "page.mjs"];
  return { head, script: `<script>${script}</script>\n`, inputs };
}

export const cString = (name, text) =>
  `const char ${name}[] = {${new Int8Array(Buffer.from(text))},0};\n`;

export function writeSource(text, inputs) {
  const [output, depfile] = process.argv.slice(2);
  const escape = (path) => path.replace(/[ #]/g, "\\$&");
  const paths = inputs.map((path) => escape(resolve(folder, path)));
  writeFileSync(output, text);
  writeFileSync(depfile, `${escape(output)}: ${paths.join(" ")}\n`);
}
