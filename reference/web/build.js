// `node build.js` bundles the pages into dist/, and `node build.js test` the tests.

import { rm } from "node:fs/promises";
import { build } from "esbuild";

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
    entryPoints: ["adapter/index.html", "adapter/main.ts"],
    loader: { ".html": "copy" },
    outbase: ".",
    outdir: "dist",
    minify: true,
  });
}
