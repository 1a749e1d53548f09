// Bundles the viewer into one page, as C source:  node build.mjs OUTPUT.c DEPFILE
import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const [output, depfile] = process.argv.slice(2);
const folder = dirname(fileURLToPath(import.meta.url));

const { outputFiles, metafile } = await build({
  absWorkingDir: folder,
  entryPoints: ["src/main.tsx"],
  outdir: "bundle",
  write: false,
  metafile: true,
  bundle: true,
  minify: true,
  target: ["chrome111", "firefox115", "safari16.4"],
  banner: { js: "/* Holds Preact: MIT licence, copyright Jason Miller. */" },
});
const [script, style] = [".js", ".css"].map(
  (ending) => outputFiles.find((file) => file.path.endsWith(ending)).text,
);

// The page can run no other script, and can reach no address.
const digest = createHash("sha256").update(script).digest("base64");
const policy = `default-src 'none'; script-src 'sha256-${digest}'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'`;
const icon = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16" fill="#e8770e"><path d="M1 2h14v3H1zM1 6.5h10v3H1zM1 11h5v3H1z"/></svg>`;

const start = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Dwell</title>
<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(icon)}">
<style>${style}</style>
<body><div id="app"><p class="splash">Opening the profile… If this stays, the file is cut short or JavaScript is off.</p></div>
<script id="data" type="application/octet-stream">`;
const end = `</script>\n<script>${script}</script>\n`;

// The panels themselves say which views they take the place of.
const panels = await build({
  absWorkingDir: folder,
  entryPoints: ["src/panels/index.ts"],
  write: false,
  bundle: true,
  format: "esm",
});
const { REDONE_VIEWS } = await import(
  `data:text/javascript,${encodeURIComponent(panels.outputFiles[0].text)}`
);
const names = REDONE_VIEWS.map((view) => `"${view}",`).join("");
const views = `const char *const page_redone_views[] = {${names}0};\n`;

const array = (name, text) => `const char ${name}[] = {${new Int8Array(Buffer.from(text))},0};\n`;
writeFileSync(output, array("page_start", start) + array("page_end", end) + views);

const escape = (path) => path.replace(/[ #]/g, "\\$&");
const inputs = Object.keys(metafile.inputs).map((path) => escape(resolve(folder, path)));
writeFileSync(depfile, `${escape(output)}: ${inputs.join(" ")}\n`);
