import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const whelk = here("../../../bin/whelk");

function setUp(t) {
  const dir = mkdtempSync(`${tmpdir()}/whelk-`);
  t.after(() => rmSync(dir, { recursive: true }));
  const server = (name, ...args) => ({ command: here(`node_modules/.bin/mcp-server-${name}`), args });
  const mcpServers = {
    whelk: { command: "whelk", args: ["mcp"] },
    everything: server("everything"),
    memory: { ...server("memory"), env: { MEMORY_FILE_PATH: "${XDG_STATE_HOME}/memory.json" } },
    filesystem: server("filesystem", dir),
  };
  writeFileSync(`${dir}/tools.json`, JSON.stringify({ mcpServers }));
  return { flags: ["--tools", `${dir}/tools.json`], env: { ...process.env, XDG_STATE_HOME: dir, WHELK_TOKEN: "secret-token" } };
}

const transports = {
  stdio: (t, { flags, env }) => new StdioClientTransport({ command: whelk, args: ["mcp", ...flags], env }),
  async http(t, { flags, env }) {
    const server = spawn(whelk, ["mcp", "--listen", "127.0.0.1:0", ...flags], { env });
    t.after(async () => {
      server.kill();
      assert.deepEqual(await once(server, "exit"), [0, null]);
    });
    const [line] = await once(createInterface(server.stderr), "line");
    const headers = { Authorization: `Bearer ${env.WHELK_TOKEN}` };
    return new StreamableHTTPClientTransport(new URL(line.split(" ").at(-1)), { requestInit: { headers } });
  },
};

test("a tool is a command", (t) => {
  const { flags, env } = setUp(t);
  assert.equal(execFileSync(whelk, [...flags, "-c", "everything.echo --message 007"], { env, encoding: "utf8" }), "Echo: 007\n");
});

for (const [name, connect] of Object.entries(transports)) {
  test(name, async (t) => {
    const client = new Client({ name: "test", version: "1" }, { capabilities: { elicitation: {} } });
    const answers = ["run", "no"], questions = [];
    client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
      questions.push(params.message);
      return { action: "accept", content: { [params.requestedSchema.required[0]]: answers.shift() } };
    });
    await client.connect(await connect(t, setUp(t)));
    t.after(() => client.close());
    const run = async (command, options) => (await client.callTool({ name: "shell", arguments: { command } }, undefined, options)).structuredContent;

    const list = await client.listTools(), size = Buffer.byteLength(JSON.stringify(list));
    t.diagnostic(`the tool list is ${size} bytes`);
    assert.ok(size < 3000);
    assert.match(list.tools[0].description, /everything\.\*, filesystem\.\*, memory\.\*/);

    await run("cd /tmp; v=007; echo kept > f");
    assert.equal((await run('cat f; everything.echo --message "$v"')).stdout, "kept\nEcho: 007\n");
    assert.equal((await run("everything.get-tiny-image | grep ^/tmp/ | xargs head -c4 | tail -c3")).stdout, "PNG");
    assert.equal((await run("everything.get-env | grep -c secret-token")).stdout, "0\n");

    const created = await run(`for n in a b; do
      memory.create_entities "{\\"entities\\":[{\\"name\\":\\"$n\\",\\"entityType\\":\\"t\\",\\"observations\\":[]}]}" >/dev/null
    done; memory.read_graph | jq -r '.entities[].name'`);
    assert.equal(created.stdout, "a\nb\n");
    assert.equal((await run("memory.delete_entities --entity-names a; memory.delete_entities --entity-names b")).exitCode, 126);
    assert.equal(questions.length, 2);
    assert.equal(questions[1], 'Allow memory.delete_entities with this input?\n{"entityNames":["a"]}');

    // The first report of progress cancels the run, which must then let the next one in.
    const abort = new AbortController();
    await assert.rejects(run("sleep 25; touch late", { signal: abort.signal, onprogress: () => abort.abort() }));
    assert.equal((await run("test -e late")).exitCode, 1);
  });
}
