#!/usr/bin/env node
// Runs the binary of the optional package that npm chose for this machine.
"use strict";

const { spawn } = require("node:child_process");
const { optionalDependencies } = require("./package.json");

function fail(message) {
  console.error(`whodenied: ${message}`);
  process.exit(2);
}

function findBinary() {
  const { platform, arch } = process;
  const name = `whodenied-${platform}-${arch}`;
  if (!(name in optionalDependencies)) {
    fail(`there is no binary for ${platform} on ${arch}; build one with cargo`);
  }
  try {
    return require.resolve(`${name}/whodenied${platform === "win32" ? ".exe" : ""}`);
  } catch {
    const file = `${name}-${optionalDependencies[name]}.tgz`;
    fail(`the package ${name} holds the binary, and is not installed; add the file ${file}`);
  }
}

const child = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(error.message));

// A supervisor signals only the launcher, and the binary must not outlive it.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
  process.on(signal, () => child.kill(signal));
}

child.on("exit", (status, signal) => {
  // The status is the one that a shell gives to a program that a signal ended.
  process.exit(status ?? 128 + require("node:os").constants.signals[signal]);
});
