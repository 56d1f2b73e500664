// Runs inside the sandbox: a live interpreter. Each piece of code is loaded as a real file in the working folder, so
// imports and errors are Node's own. What it declares at its top level is kept for the pieces that follow.
const fs = require("fs");
const { createRequire } = require("module");
const net = require("net");
const path = require("path");
const { pathToFileURL } = require("url");

const NO_VALUE = 99;
const SECONDS_TO_SETTLE = 5;
const { Promise, setTimeout, process, console } = globalThis;
const builtIn = new Set(Object.getOwnPropertyNames(globalThis));
const plainTypes = [String, Number, Boolean, Array, Object];
const exited = Symbol("exit");
const shown = [];
let status = 0;

globalThis.__session = {
  // A library must still find the real `fetch` or `Promise`, so the page's own are kept apart.
  shadowed: {},
  createRequire,
  keep(names) {
    for (const [name, property] of Object.entries(Object.getOwnPropertyDescriptors(names)))
      Object.defineProperty(builtIn.has(name) ? this.shadowed : globalThis, name, property);
  },
  // Imports as a compiler would let it, whichever module system the package has.
  take(module, specifier, name) {
    const inner = module.default;
    if (name === "*") return typeof inner === "function" && Object.keys(module).length === 1 ? inner : module;
    if (name === "default") return inner?.__esModule ? (inner.default ?? inner) : (inner ?? module);
    if (name in module) return module[name];
    if (name in Object(inner)) return inner[name];
    throw new SyntaxError(`The requested module '${specifier}' does not provide an export named '${name}'`);
  },
  show: (value) => shown.push(value),
};

function fail(error) {
  if (error === exited) return;
  console.error(error instanceof Error ? error : new Error(`thrown: ${require("util").inspect(error)}`));
  status = 1;
}

// Only plain data is printed: how an instance looks is a matter of taste.
function print(value) {
  const isPlain = (each) =>
    each === null ||
    (each === each && plainTypes.includes(each?.constructor) && (typeof each !== "object" || Object.values(each).every(isPlain)));
  try {
    if (isPlain(value)) return console.log(JSON.stringify(value));
  } catch {}
  status ||= NO_VALUE;
}

function wrapped(cell) {
  const isFree = (name) => cell.used.includes(name);
  const shadowed = Object.keys(__session.shadowed).filter(isFree);
  let before = shadowed.length ? `let { ${shadowed} } = __session.shadowed; ` : "";
  if (cell.isModule && isFree("require")) before += "const require = __session.createRequire(import.meta.url); ";
  if (cell.isModule && isFree("__dirname")) before += "const __dirname = process.cwd(); ";
  const accessors = cell.declared.map((name) => `get ${name}() { return ${name} }, set ${name}(__) { ${name} = __ }`);
  return `${before}${cell.source.replace(/^#!/, "//")}\n;__session.keep({ ${accessors} });`;
}

async function run(cell) {
  const pending = (kind) => process.getActiveResourcesInfo().filter((each) => each === kind).length;
  const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));
  const givingUp = () => new Promise((done) => setTimeout(done, SECONDS_TO_SETTLE * 1000).unref());
  const file = path.join(cell.cwd, `${cell.name}.${cell.isModule ? "m" : "c"}${cell.isTyped ? "ts" : "js"}`);
  process.chdir(cell.cwd);
  Object.assign(process.env, cell.env);
  for (const name of cell.assigned) if (!(name in globalThis)) globalThis[name] = undefined;
  status = 0;
  process.exitCode = 0;
  // Counted by kind, since the last client's connection may still be closing.
  const idle = process.getActiveResourcesInfo();
  const isNew = (kind) => pending(kind) > idle.filter((each) => each === kind).length;
  try {
    if (cell.isTyped) await import(cell.loader);
    fs.writeFileSync(file, wrapped(cell));
    await (cell.isModule ? import(pathToFileURL(file)) : require(file));
    for (const value of shown.splice(0)) print(await Promise.race([value, givingUp()]));
  } catch (error) {
    fail(error);
  } finally {
    fs.rmSync(file, { force: true });
  }
  const deadline = Date.now() + SECONDS_TO_SETTLE * 1000 * cell.settle;
  do await pause(2);
  while (process.getActiveResourcesInfo().some(isNew) && Date.now() < deadline && status !== 1 && !process.exitCode);
  return process.exitCode ? 1 : status;
}

process.on("uncaughtException", fail).on("unhandledRejection", fail);
process.argv = [process.execPath, path.resolve("example.js")];
// The example ends, and the interpreter lives on.
process.exit = (code = process.exitCode) => {
  process.exitCode = code;
  throw exited;
};
net
  .createServer((socket) => {
    let text = "";
    socket.setEncoding("utf8").on("error", () => {});
    socket.on("data", async (more) => {
      if ((text += more).endsWith("\n")) socket.end(Buffer.from([await run(JSON.parse(text))]));
    });
  })
  .listen(path.join(__dirname, "socket"));
