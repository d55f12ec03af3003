import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

/** Headless Chromium: $CHROMIUM, or the one on the PATH. */
export function launch() {
  const found = () =>
    execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath: process.env.CHROMIUM ?? found() });
}
