// Runs inside the sandbox, and answers the questions of `Ecosystem.package_probe`.
const fs = require("node:fs");
const path = require("node:path");

const manifestIn = (folder) => JSON.parse(fs.readFileSync(path.join(folder, "package.json"), "utf8"));

function installed() {
  const project = manifestIn(".");
  const names = Object.keys({ ...project.dependencies, ...project.devDependencies });
  const present = names.filter((name) => fs.existsSync(`node_modules/${name}/package.json`));
  return Object.fromEntries(present.map((name) => [name, manifestIn(`node_modules/${name}`).version]));
}

function describe(name) {
  const globalFolders = process.env.PATH.split(":").map((bin) => path.resolve(bin, "../lib/node_modules"));
  const home = [...module.paths, ...globalFolders].find((folder) => fs.existsSync(path.join(folder, name)));
  const manifest = manifestIn(path.join(home, name));
  const programs = typeof manifest.bin === "string" ? [path.basename(name)] : Object.keys(manifest.bin ?? {});
  const commandFor = (program) => [`node_modules/.bin/${program}`].find(fs.existsSync) ?? program;
  return {
    version: manifest.version,
    requires: manifest.engines?.node ?? "",
    runtime: process.version,
    // A package is often a thin front for those that it depends on.
    files: [name, ...Object.keys(manifest.dependencies ?? {})].map((each) => path.join(home, each)),
    modules: [name],
    programs: Object.fromEntries(programs.map((program) => [program, commandFor(program)])),
  };
}

async function missing(name, paths) {
  const loaded = await import(name);
  const names = [];
  for (let owner of [loaded, loaded.default, loaded.default?.prototype])
    for (; owner; owner = Object.getPrototypeOf(owner)) names.push(...Object.getOwnPropertyNames(owner));
  const hasEveryName = loaded.default?.noSuchName !== undefined; // As a proxy does.
  return paths.map(([, member]) => (hasEveryName || names.includes(member) ? null : [name, member, names]));
}

const [question, ...values] = JSON.parse(process.argv[1]);
Promise.resolve({ installed, describe, missing }[question](...values)).then((answer) =>
  // An import may have printed, or started timers.
  process.stdout.write(`\n${JSON.stringify(answer)}\n`, () => process.exit()),
);
