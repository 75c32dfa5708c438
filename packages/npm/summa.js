#!/usr/bin/env node
// Starts the native program from this platform's package. Hooks never come through here:
// `summa setup` copies the native program to a path of its own, and points the agents at that.
"use strict";

const { spawn } = require("node:child_process");

const platform = `${process.platform}-${process.arch}`;
const manifest = JSON.parse(require("node:fs").readFileSync(`${__dirname}/package.json`, "utf8"));
const name = `${manifest.name}-${platform}`;

/** @param {string} reason @returns {never} */
function fail(reason) {
  console.error(`summa: ${reason}`);
  process.exit(1);
}

function findProgram() {
  if (!(name in manifest.optionalDependencies)) {
    fail(`there is no prebuilt program for ${platform}; build it from source with cargo`);
  }
  try {
    return require.resolve(`${name}/summa${process.platform === "win32" ? ".exe" : ""}`);
  } catch {
    return fail(`the package ${name} is missing; install ${manifest.name} again, without --omit=optional`);
  }
}

const child = spawn(findProgram(), process.argv.slice(2), { stdio: "inherit" });
// A terminal sends Ctrl-C to both processes. Passing it on would make one press count as two.
const sharesTerminal = process.platform === "win32" || require("node:tty").isatty(2);
process.on("SIGINT", () => sharesTerminal || child.kill("SIGINT"));
process.on("SIGTERM", () => child.kill("SIGTERM"));
process.on("SIGHUP", () => child.kill("SIGHUP"));
child.on("error", (error) => fail(`cannot start the program in ${name}: ${error.message}`));
child.on("exit", (code, signal) => {
  if (signal) {
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  }
  process.exitCode = code ?? 1;
});
