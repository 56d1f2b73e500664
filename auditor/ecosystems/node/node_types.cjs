// Runs inside the sandbox, and checks the types of one example with the real compiler.
// A page seldom gives its compiler's settings, so an error counts only if it shows both with `strict` and without.
const fs = require("fs");
const path = require("path");

const { source, name, folder, codes, tools } = JSON.parse(fs.readFileSync(0, "utf8"));
const ts = require(`${tools}/node_modules/typescript`);
const file = path.resolve(folder, `${name}.ts`);

function errors(strict) {
  const options = {
    strict,
    target: ts.ScriptTarget.ESNext,
    module: ts.ModuleKind.Preserve,
    moduleDetection: ts.ModuleDetectionKind.Force,
    allowImportingTsExtensions: true,
    noEmit: true,
    skipLibCheck: true,
    types: ["node"],
    typeRoots: [path.resolve("node_modules/@types"), `${tools}/node_modules/@types`],
  };
  const host = ts.createCompilerHost(options);
  const { readFile } = host;
  host.readFile = (each) => (each === file ? source : readFile(each));
  const program = ts.createProgram([file], options, host);
  const found = program.getSemanticDiagnostics(program.getSourceFile(file));
  return found.filter((error) => codes.includes(error.code) && !isAboutTheEnvironment(error));
}

// Projects and their tools add members to these in declarations that no page shows.
function isAboutTheEnvironment(error) {
  return /on type '(ImportMeta|Window|typeof globalThis|unknown|\{\})/.test(textOf(error));
}

const textOf = (error) => ts.flattenDiagnosticMessageText(error.messageText, "\n");

const strictly = errors(true);
const loosely = strictly.length ? errors(false).map((error) => error.start) : [];
for (const error of strictly.filter(({ start }) => loosely.includes(start))) {
  const { line, character } = error.file.getLineAndCharacterOfPosition(error.start);
  console.error(`${name}.ts(${line + 1},${character + 1}): error TS${error.code}: ${textOf(error)}`);
  process.exitCode = 2;
}
