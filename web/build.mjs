// Bundles the viewer into one page, as C source:  node build.mjs OUTPUT.c DEPFILE
import { build } from "esbuild";
import { bundlePage, cString, folder, writeSource } from "./page.mjs";

const { head, script, inputs } = await bundlePage("src/main.tsx");
const start = `${head}
<body><div id="app"><p class="splash">Opening the profile… If this stays, the file is cut short or JavaScript is off.</p></div>
<script id="data" type="application/octet-stream">`;
const end = `</script>\n${script}`;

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

writeSource(cString("page_start", start) + cString("page_end", end) + views, inputs);
