// Starts a real service and a real Chromium for the tests of one file.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import path from "node:path";
import { after, before } from "node:test";

import { chromium } from "playwright-core";

const TARGET = process.env.CARGO_TARGET_DIR ?? path.join(import.meta.dirname, "../../target");
/** Generous, since it only matters when a test fails. */
export const TIMEOUT = Number(process.env.BROWSER_TIMEOUT ?? 90_000);
const OFFLINE = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

/** Chromium from PATH, or the program that CHROMIUM names. */
export function launch() {
  const onPath = process.env.PATH.split(path.delimiter).map((folder) =>
    path.join(folder, "chromium"),
  );
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  assert.ok(executablePath, "there is no chromium on PATH; install it, or set CHROMIUM");
  return chromium.launch({ executablePath, args: OFFLINE });
}

/** The path of the debug build of `program`. */
export function built(program) {
  const binary = path.join(TARGET, "debug", program);
  assert.ok(existsSync(binary), `there is no ${binary}; run cargo build --workspace`);
  return binary;
}

/** Serves the debug build of `program` from memory, on a free port. */
export async function serve(program, flags = []) {
  const child = spawn(built(program), [
    "serve",
    "--memory",
    "--http",
    "127.0.0.1:0",
    "--bolt",
    "off",
    "--grpc",
    "off",
    ...flags,
  ]);
  const exited = once(child, "exit");
  const url = await new Promise((resolve, reject) => {
    let printed = "";
    const read = (text) => {
      printed += text;
      const found = printed.match(/(http:\/\/[\w.]+:\d+)\D/);
      if (found) resolve(found[1]);
    };
    child.stdout.on("data", read);
    child.stderr.on("data", read);
    exited.then(() => reject(new Error(`${program} ended: ${printed}`)), reject);
  });
  const post = async (route, body) => {
    const headers = { "content-type": "application/json" };
    const response = await fetch(url + route, {
      method: "POST",
      headers,
      body: JSON.stringify(body),
    });
    const answer = await response.json();
    assert.ok(response.ok, answer.error);
    return answer;
  };
  const stop = () => {
    child.kill("SIGKILL");
    return exited;
  };
  return { url, post, stop };
}

/**
 * Returns `visit(t, address, options)`, which gives test `t` a `page` and a `server` of its own.
 * The test fails if the page logs an error, throws, or asks anything of another origin.
 *
 * `options.refusals` lists the HTTP statuses that the test provokes, which Chromium logs as errors.
 * `options.flags` go to `serve`. Other options are those of Playwright's `newContext`.
 */
export function browse(program) {
  let browser;
  before(async () => (browser = await launch()));
  after(() => browser?.close());

  return async (t, address = "/", { refusals = [], flags, ...options } = {}) => {
    const server = await serve(program, flags);
    const faults = [];
    const contexts = [];
    t.after(async () => {
      await Promise.all(contexts.map((context) => context.close()));
      await server.stop();
      assert.deepEqual(faults, []);
    });
    const viewport = { width: 1280, height: 900 };
    const context = await browser.newContext({
      baseURL: server.url,
      viewport,
      locale: "en-US",
      ...options,
    });
    contexts.push(context);
    context.setDefaultTimeout(TIMEOUT);
    context.on("request", (request) => {
      if (new URL(request.url()).origin !== server.url) faults.push(`request to ${request.url()}`);
    });
    context.on("weberror", (error) => faults.push(String(error.error().stack)));
    context.on("console", (message) => {
      const provoked = refusals.some((status) => message.text().includes(`status of ${status}`));
      if (message.type() === "error" && !provoked) faults.push(message.text());
    });
    const page = await context.newPage();
    await page.goto(address);
    return { page, server };
  };
}
