// Times one of the JavaScript-hosted shells: node peer.mjs NAME, with a workload as JSON on stdin.
import { readFileSync, readdirSync } from "node:fs";
import { join, relative } from "node:path";

const { script, dir, want, seconds } = JSON.parse(readFileSync(0, "utf8"));
const cwd = "/workspace";
const files = { [`${cwd}/.keep`]: "" };
if (dir) {
  delete files[`${cwd}/.keep`];
  for (const entry of readdirSync(dir, { recursive: true, withFileTypes: true }).filter((e) => e.isFile())) {
    const path = join(entry.parentPath, entry.name);
    files[join(cwd, relative(dir, path))] = readFileSync(path, "utf8");
  }
}

const many = 1e9;
const shells = {
  async bashkit() {
    const { Bash } = await import("@everruns/bashkit");
    const shell = new Bash({ files, cwd, maxCommands: many, maxLoopIterations: many, maxTotalLoopIterations: many });
    return (text) => shell.executeSync(text);
  },
  async "just-bash"() {
    const { Bash } = await import("just-bash");
    const executionLimits = { maxCommandCount: many, maxLoopIterations: many, maxAwkIterations: many, maxSedIterations: many, maxJqIterations: many };
    const shell = new Bash({ files, cwd, executionLimits });
    return (text) => shell.exec(text);
  },
};

const open = shells[process.argv[2]];
const times = [];
let run = await open();
let fresh = true;
for (let n = 0, spent = 0; spent < seconds * 1000 || (times.length < 3 && spent < seconds * 4000); n++) {
  const started = performance.now();
  let result = run(`${script} # ${n}`);
  if (result instanceof Promise) result = await result.catch(() => ({}));
  const took = performance.now() - started;
  spent += took;
  if (result.stdout === want) {
    times.push(took);
    fresh = false;
  } else if (fresh) {
    times.length = 0;
    break;
  } else {
    // A shell may stop answering after a lifetime total of commands.
    run = await open();
    fresh = true;
  }
}
console.log(JSON.stringify(times));
