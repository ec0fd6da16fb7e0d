import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { LaunchOptions } from "playwright-core";

/** Picks $DEADZONE_BROWSER, or the Chromium on PATH. */
export function launchOptions(): LaunchOptions {
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const onPath = (process.env.PATH ?? "").split(delimiter).flatMap((dir) => names.map((name) => join(dir, name)));
  const executablePath = process.env.DEADZONE_BROWSER || onPath.find((path) => existsSync(path));
  if (!executablePath) throw new Error("the browser tests need chromium on PATH, or its path in DEADZONE_BROWSER");
  // The browser's own services must not look for their hosts.
  const args = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  return { executablePath, args };
}
