import { execFileSync } from "node:child_process";
import puppeteer from "puppeteer-core";

const onPath = (...names) =>
  execFileSync("sh", ["-c", names.map((name) => `command -v ${name}`).join(" || ")], {
    encoding: "utf8",
  }).trim();

/** A headless "chromium" or "firefox": $CHROMIUM or $FIREFOX, or the one on the PATH. */
export function launch(name = "chromium") {
  if (name === "firefox") {
    return puppeteer.launch({
      browser: name,
      executablePath: process.env.FIREFOX ?? onPath("firefox-esr", name),
    });
  }
  return puppeteer.launch({
    executablePath: process.env.CHROMIUM ?? onPath(name),
    args: [
      "--disable-quic",
      "--disable-component-update",
      ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
    ],
    ignoreDefaultArgs: ["--hide-scrollbars"],
  });
}
