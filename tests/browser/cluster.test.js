import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { test } from "node:test";

import { eventually, open, reads, run } from "./actions.js";
import { browse, built } from "./harness.js";

const visit = browse("calculator");

/** Starts a program that is killed when test `t` ends. */
function start(t, program, words) {
  // Where Debian puts NATS, and where `cargo test` unpacks it if there is none.
  const more = ["/usr/sbin", path.join(built("calculator"), "../nats-server")];
  const env = { ...process.env, PATH: [process.env.PATH, ...more].join(path.delimiter) };
  const child = spawn(program, words, { env, stdio: ["ignore", "pipe", "ignore"] });
  const exited = once(child, "exit");
  t.after(() => (child.kill("SIGKILL"), exited));
  return child;
}

/** Starts NATS on a free port, and returns its address. */
async function startNats(t) {
  const folder = mkdtempSync(path.join(tmpdir(), "nats-"));
  const where = ["--store_dir", folder, "--ports_file_dir", folder];
  await once(start(t, "nats-server", ["-js", "-a", "127.0.0.1", "-p", "-1", ...where]), "spawn");
  t.after(() => rmSync(folder, { recursive: true }));
  const ports = () =>
    readdirSync(folder)
      .filter((name) => name.endsWith(".ports"))
      .map((name) => readFileSync(path.join(folder, name), "utf8"))
      .join();
  await eventually(() => ports().includes("}"), true);
  return JSON.parse(ports()).nats[0];
}

test("the page shows the workers, and where each task ran", async (t) => {
  const joining = ["--nats", await startNats(t), "--member"];
  const { page } = await visit(t, "/", { flags: [...joining, "front"] });
  const column = (table, number) => `[aria-label="${table}"] td:nth-child(${number})`;
  await open(page, "Cluster");
  await reads(page, column("Members", 1), ["front"]);
  await reads(page, column("Tasks", 3), Array(6).fill("none"));

  const name = "<b>back</b>";
  const worker = start(t, built("calculator"), ["worker", ...joining, name]);
  await reads(page, column("Members", 1), [name, "front"]);
  await reads(page, column("Members", 2), ["worker", "engine"]);
  await reads(page, column("Tasks", 3), Array(6).fill(name));

  await open(page, "Run");
  await run(page, "2 + 3");
  await page.getByLabel("State", { exact: true }).selectOption("Computed");
  await reads(page, column("Tasks", 4), [name, name, name]);
  await page.locator(".node").last().click();
  await page.getByText(`Ran on ${name}`).waitFor();

  worker.kill("SIGTERM");
  await open(page, "Cluster");
  await reads(page, column("Members", 1), ["front"]);
});
