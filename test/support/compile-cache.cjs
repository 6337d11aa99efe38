// A preload that keeps V8's bytecode for the built command between its starts, as NODE_COMPILE_CACHE does from Node 22.
// It needs --experimental-vm-modules.
const fs = require("node:fs")
const Module = require("node:module")
const path = require("node:path")
const { fileURLToPath, pathToFileURL } = require("node:url")
const v8 = require("node:v8")
const vm = require("node:vm")

const bin = process.argv[1]
const folder = path.join(__dirname, "../../node_modules/.cache/bytecode")

/** Gives what `make` compiles, from the file's bytecode if there is any. */
const compile = (file, make) => {
  // The tag changes with V8's flags, and the command sets one of them part-way.
  const entry = path.join(folder, `${path.basename(file)}-${fs.statSync(file).mtimeMs}-${v8.cachedDataVersionTag()}`)
  if (fs.existsSync(entry)) return make(fs.readFileSync(entry))
  // A module's bytecode can only be taken before it runs, so its functions cannot be left until their first call.
  v8.setFlagsFromString("--no-lazy")
  const compiled = make(undefined)
  v8.setFlagsFromString("--lazy")
  fs.mkdirSync(folder, { recursive: true })
  fs.writeFileSync(`${entry}.${process.pid}`, compiled.createCachedData())
  fs.renameSync(`${entry}.${process.pid}`, entry)
  return compiled
}

/** A file's code, with another function in place of `import()`, which does not work in what is made from bytecode. */
const redirected = (file, name) =>
  fs.readFileSync(file, "utf8").replace(/^#!.*/, "").replaceAll('import("', `${name}("`)

const fromFile = (identifier) => {
  const file = fileURLToPath(identifier)
  const source = redirected(file, "import.meta.load")
  const initializeImportMeta = (meta) =>
    Object.assign(meta, { url: identifier, load: (specifier) => load(specifier, identifier) })
  return compile(
    file,
    (cachedData) => new vm.SourceTextModule(source, { identifier, cachedData, initializeImportMeta })
  )
}

const fromNode = (specifier) => {
  const loaded = Module.createRequire(bin)(specifier)
  const exported = { ...loaded, default: loaded }
  return new vm.SyntheticModule(Object.keys(exported), function () {
    for (const [name, value] of Object.entries(exported)) this.setExport(name, value)
  })
}

const modules = new Map()

const find = (specifier, importer) => {
  const isFile = specifier.startsWith(".")
  const key = isFile ? new URL(specifier, importer).href : specifier
  if (!modules.has(key)) modules.set(key, isFile ? fromFile(key) : fromNode(key))
  return modules.get(key)
}

// Two graphs that share a module cannot be linked at once.
let linking = Promise.resolve()

const load = async (specifier, importer) => {
  const module = find(specifier, importer)
  const link = () => module.status === "unlinked" && module.link((each, { identifier }) => find(each, identifier))
  linking = linking.then(link, link)
  await linking
  await module.evaluate()
  return module.namespace
}

const loadScript = Module._extensions[".js"]

// Node's own loaders take no bytecode, so the entry and the brief bundle are given to ours.
Module._extensions[".js"] = (module, filename) => {
  if (module.id !== "." && path.dirname(filename) !== path.dirname(bin)) return loadScript(module, filename)
  const source = `(require, module, exports, __filename, importModule) => {${redirected(filename, "importModule")}\n}`
  const script = compile(filename, (cachedData) => new vm.Script(source, { filename, cachedData }))
  const importModule = (specifier) => load(specifier, pathToFileURL(filename))
  script.runInThisContext()(Module.createRequire(filename), module, module.exports, filename, importModule)
}
