// Usage: node speedscope_import.cjs RELEASE_FOLDER FILE
//
// Reads FILE with speedscope's importers, and prints each profile's frames as JSON.
// speedscope ships only as a bundled page. The page runs here against stand-ins for the browser, up
// to the line that loads the importers.
const fs = require("fs");
const path = require("path");

const [release, file] = process.argv.slice(2);

function loadImporters() {
  const name = fs.readdirSync(release).find((entry) => /^speedscope-.*\.js$/.test(entry));
  const bundle = fs.readFileSync(path.join(release, name), "utf8");
  const exported = /\((\w+),\{importFromFileSystemDirectoryEntry:/.exec(bundle)[1];
  const load = new RegExp(`var \\w+=Promise\\.resolve\\(\\)\\.then\\(\\(\\)=>(\\(\\w+\\(\\),${exported}\\))`)
    .exec(bundle);
  const anything = new Proxy(function () {}, {
    get: (_, key) => (key === Symbol.toPrimitive ? () => "" : anything),
    apply: () => anything,
  });
  const browser = { document: anything, localStorage: anything, matchMedia: anything };
  const page = `${bundle.slice(0, load.index)};return ${load[1]}})()`.replace("(()=>{", "return(()=>{");

  browser.window = { ...browser, location: { hash: "", protocol: "file:" } };
  return new Function(...Object.keys(browser), page)(...Object.values(browser));
}

function describe(profile) {
  const calls = [];
  const open = [];

  profile.forEachCall(
    (node, start) => {
      const stack = [...(open.at(-1)?.stack ?? []), node.frame.name];

      open.push({ stack, start, file: node.frame.file, line: node.frame.line });
      calls.push(open.at(-1));
    },
    (_, end) => (open.pop().end = end),
  );
  return { name: profile.getName(), unit: profile.getWeightUnit(), calls };
}

console.log = () => {};
loadImporters()
  .importProfilesFromArrayBuffer(path.basename(file), new Uint8Array(fs.readFileSync(file)).buffer)
  .then((group) => process.stdout.write(JSON.stringify(group.profiles.map(describe))));
