// Bundles the live page of `dwell monitor` as C source:  node build-live.mjs OUTPUT.c DEPFILE
import { bundlePage, cString, writeSource } from "./page.mjs";

const { head, script, inputs } = await bundlePage("src/live/main.tsx", "'self'");
const body = `<body><div id="live"><p class="splash">This page needs JavaScript.</p></div>\n`;
writeSource(cString("live_page", head + body + script), inputs);
