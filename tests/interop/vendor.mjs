// `make vendor`: bundles the page's two libraries, at the versions in package.json, with their licences.
import { build } from "esbuild";
import { readFileSync, writeFileSync } from "node:fs";

const folder = process.argv[2];
const bundles = {
  "combobox-nav.js": `import Combobox from "@github/combobox-nav"; window.ComboboxNav = Combobox;`,
  "ext-apps.js": `import { App, applyDocumentTheme, applyHostStyleVariables } from "@modelcontextprotocol/ext-apps/app-with-deps";
    window.ExtApps = { App, applyDocumentTheme, applyHostStyleVariables };`,
};
for (const [name, contents] of Object.entries(bundles)) {
  const banner = { js: "// Written by `make vendor`. See LICENSES.txt." };
  const stdin = { contents, resolveDir: import.meta.dirname };
  await build({ stdin, banner, bundle: true, minify: true, format: "iife", outfile: `${folder}/${name}` });
}

const read = (name, file) => readFileSync(`${import.meta.dirname}/node_modules/${name}/${file}`, "utf8");
const notices = {
  "@github/combobox-nav": "",
  "@modelcontextprotocol/ext-apps": ", and the parts of the MCP TypeScript SDK inside it",
  zod: ", which is inside ext-apps",
};
const sections = Object.entries(notices).map(([name, note]) => {
  const version = name === "zod" ? "" : ` ${JSON.parse(read(name, "package.json")).version}`;
  return `==== ${name}${version}${note} ====\n\n${read(name, "LICENSE")}`;
});
writeFileSync(`${folder}/LICENSES.txt`, sections.join("\n"));
