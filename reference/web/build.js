// `node build.js` bundles the pages into dist/, and `node build.js test` the tests.

import { rm } from "node:fs/promises";
import { build } from "esbuild";

const pages = ["adapter", "dashboard", "panel"].map((page) => `${page}/index.html`);
const common = { bundle: true, sourcemap: true, logLevel: "warning" };

if (process.argv[2] === "test") {
  await rm("dist/test", { recursive: true, force: true });
  await build({
    ...common,
    entryPoints: ["test/**/*.test.ts"],
    outbase: ".",
    outdir: "dist",
    platform: "node",
    format: "esm",
    packages: "external",
  });
} else {
  await build({
    ...common,
    entryPoints: ["adapter/main.ts", "dashboard/sw.ts", "dashboard/main.tsx", "panel/main.tsx", ...pages],
    loader: { ".html": "copy" },
    outbase: ".",
    outdir: "dist",
    minify: true,
  });
}
