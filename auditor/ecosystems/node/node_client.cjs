// Runs inside the sandbox, once for each piece of code. It hands the code to the live interpreter, which it starts
// if need be, and then prints what the interpreter printed, so that the result is that of an ordinary command.
const { spawn } = require("child_process");
const fs = require("fs");
const net = require("net");
const os = require("os");
const path = require("path");

const TIMED_OUT = 124;
const DIED = 70;
const request = JSON.parse(fs.readFileSync(0, "utf8"));
const folder = path.join(os.tmpdir(), request.alone ? ".node-session-alone" : ".node-session");
const file = (name) => path.join(folder, name);

function stop() {
  try {
    process.kill(-fs.readFileSync(file("pid"), "utf8"), "SIGKILL");
  } catch {}
  fs.rmSync(folder, { recursive: true, force: true });
}

async function connect() {
  const attempt = () =>
    new Promise((resolve) => {
      const socket = net.connect(file("socket"), () => resolve(socket)).on("error", () => resolve(null));
    });
  let socket = await attempt();
  if (socket) return socket;
  stop();
  fs.mkdirSync(folder);
  // From a file, since `node -e` would make every built-in module a global.
  fs.writeFileSync(file("session.cjs"), request.server);
  const stdio = ["ignore", fs.openSync(file("1"), "a"), fs.openSync(file("2"), "a")];
  const server = spawn(process.execPath, [file("session.cjs")], { detached: true, stdio });
  fs.writeFileSync(file("pid"), String(server.pid));
  while (!(socket = await attempt()) && server.exitCode === null) await new Promise((done) => setTimeout(done, 5));
  return socket || process.exit(DIED);
}

async function run(cell) {
  const socket = await connect();
  for (const stream of ["1", "2"]) fs.truncateSync(file(stream));
  socket.write(JSON.stringify({ ...cell, settle: request.settle, loader: request.loader, cwd: process.cwd(), env: process.env }) + "\n");
  return new Promise((resolve) => {
    setTimeout(resolve, request.seconds * 1000, TIMED_OUT);
    socket.on("data", (status) => resolve(status[0])).on("close", () => resolve(DIED));
  });
}

async function main() {
  if (request.fresh || request.alone) stop();
  if (!request.source) return process.exit(0);
  let status;
  for (const cell of request.cells) status = await run(cell);
  const [out, errors] = ["1", "2"].map((stream) => fs.readFileSync(file(stream)));
  if (request.alone || status === TIMED_OUT) stop();
  process.stdout.write(out, () => process.stderr.write(errors, () => process.exit(status)));
}

main();
