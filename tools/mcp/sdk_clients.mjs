// Run by `tools/test-mcp`. The clients check every message against the protocol's schemas as they go.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

const [program, modules] = process.argv.slice(2);
const load = (name) => createRequire(join(modules, "index.js"))(`@modelcontextprotocol/${name}`);
const STATELESS = "2026-07-28";
const INVALID_PARAMS = -32602;

const types = load("sdk/types.js");
const first = {
  ...load("sdk/client/index.js"),
  ...load("sdk/client/stdio.js"),
  requests: { roots: types.ListRootsRequestSchema, dialog: types.ElicitRequestSchema },
};
const second = {
  ...load("client"),
  ...load("client/stdio"),
  requests: { roots: "roots/list", dialog: "elicitation/create" },
};
const CLIENTS = {
  "SDK 1": { ...first, version: "2025-11-25" },
  "SDK 2, with a handshake": { ...second, version: "2025-11-25", mode: "legacy" },
  "SDK 2, stateless": { ...second, version: STATELESS, mode: "auto" },
};

/** Starts a server in `/`, with a scratch home that holds two projects and one conversation. */
async function connect(t, sdk) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "summa-mcp-")));
  const env = { HOME: home, SUMMA_DIR: join(home, "archive") };
  const [shop, blog] = ["the shop", "blog"].map((name) => join(home, name));
  [shop, blog].forEach((folder) => mkdirSync(folder));
  writeFileSync(join(shop, "notes.txt"), "The heron nests in May.\n");
  const rows = Array.from({ length: 12 }, (_, n) => ({
    role: n % 2 ? "assistant" : "user",
    content: `Coupon rule ${n}. ${"Totals are rounded once. ".repeat(150)}`,
  }));
  writeFileSync(join(home, "chat.jsonl"), rows.map((row) => `${JSON.stringify(row)}\n`).join(""));
  const summa = (...words) => execFileSync(program, words, { env, cwd: shop, encoding: "utf8", stdio: "pipe" });
  summa("config", "set", "summary.writer", "agent");
  summa("import", "--project", shop, join(home, "chat.jsonl"));

  const capabilities = { roots: { listChanged: true }, elicitation: { form: {} } };
  const options = { capabilities, versionNegotiation: { mode: sdk.mode } };
  const client = new sdk.Client({ name: "sdk-test", version: "1" }, options);
  const user = { root: shop, agrees: false, dialogs: 0 };
  const faults = [];
  client.onerror = (error) => faults.push(error);
  client.setRequestHandler(sdk.requests.roots, () => ({ roots: [{ uri: pathToFileURL(user.root).href }] }));
  client.setRequestHandler(sdk.requests.dialog, () => {
    user.dialogs += 1;
    return user.agrees ? { action: "accept", content: { confirm: true } } : { action: "decline" };
  });
  t.after(async () => {
    await client.close();
    rmSync(home, { recursive: true, force: true, maxRetries: 5 });
    assert.deepEqual(faults, []);
  });
  await client.connect(new sdk.StdioClientTransport({ command: program, args: ["mcp"], env, cwd: "/" }));

  const called = new Set();
  const call = async (name, input = {}, isError = false) => {
    called.add(name);
    const result = await client.callTool({ name, arguments: input });
    assert.equal(result.isError, isError, JSON.stringify(result));
    return result.content[0].text;
  };
  return { client, call, called, user, summa, blog };
}

for (const [title, sdk] of Object.entries(CLIENTS)) {
  test(`${title}: every listed tool answers`, async (t) => {
    const { client, call, called, user, summa } = await connect(t, sdk);
    assert.equal(client.getNegotiatedProtocolVersion?.() ?? types.LATEST_PROTOCOL_VERSION, sdk.version);
    assert.match(client.getInstructions(), /doc_id/);
    const [, id] = (await call("save_file", { path: "notes.txt" })).match(/doc_id=(\d+)/);
    await call("save_text", { text: "The stork comes in June.", label: "birds" });
    assert.match(await call("search", { query: "stork" }), /comes in June/);
    assert.match(await call("read", { doc_id: Number(id) }), /nests in May/);
    await call("stats");

    const conversation = JSON.parse(summa("list", "--json")).conversations[0].code;
    assert.match(await call("lcm_find", { query: "coupon" }), /Coupon rule/);
    assert.match(await call("lcm_read", { conversation, from: 2, to: 2 }), /Coupon rule 1\./);
    assert.match(await call("lcm_continue", { conversation }), /Coupon rule 10/);
    const [, batch] = (await call("lcm_summary_task", { conversation })).match(/batch_id=(\S+)/);
    await call("lcm_summary_submit", { conversation, batch_id: batch, summary: "Rounding was agreed." });
    assert.match(await call("lcm_outline", { conversation }), /Rounding was agreed/);

    assert.match(await call("forget", { label: "birds" }, true), /Nothing was erased/);
    user.agrees = true;
    await call("forget", { label: "birds" });
    assert.doesNotMatch(await call("search", { query: "stork" }), /comes in June/);
    await call("purge");
    assert.deepEqual([user.dialogs, JSON.parse(summa("stats", "--json")).documents], [3, 0]);
    assert.deepEqual(called, new Set((await client.listTools()).tools.map((tool) => tool.name)));
  });

  test(`${title}: the project follows the client's root`, async (t) => {
    const { client, call, user, blog } = await connect(t, sdk);
    assert.match(await call("search", { query: "coupon" }), /Coupon rule/);
    user.root = blog;
    if (sdk.version !== STATELESS) await client.sendRootsListChanged();
    assert.doesNotMatch(await call("search", { query: "coupon" }), /Coupon rule/);
  });

  test(`${title}: mistakes are errors of the right kind, and calls may overlap`, async (t) => {
    const { client, call } = await connect(t, sdk);
    await assert.rejects(call("no_such_tool"), { code: INVALID_PARAMS });
    assert.match(await call("search", {}, true), /query/);
    assert.match(await call("read", { doc_id: 9999 }, true), /9999/);
    const rules = [1, 2, 3, 4].map((to) => call("search", { query: `Coupon rule ${to}.`, mode: "exact" }));
    (await Promise.all(rules)).forEach((text, n) => assert.ok(text.includes(`rule ${n + 1}. Totals`), text));
    if (sdk.version !== STATELESS) assert.deepEqual(await client.ping(), {});
  });
}
