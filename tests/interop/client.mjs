// node client.mjs 1|2 URL, or node client.mjs 1|2 COMMAND...: prints what that TypeScript client got.
const [major, target, ...args] = process.argv.slice(2);
const modules = {
  1: ["index", "stdio", "streamableHttp"].map((name) => `@modelcontextprotocol/sdk/client/${name}.js`),
  2: ["@modelcontextprotocol/client", "@modelcontextprotocol/client/stdio"],
}[major];
const sdk = Object.assign({}, ...(await Promise.all(modules.map((name) => import(name)))));

const client = new sdk.Client({ name: "interop", version: "1" });
await client.connect(
  target.startsWith("http")
    ? new sdk.StreamableHTTPClientTransport(new URL(target))
    : new sdk.StdioClientTransport({ command: target, args }),
);
const countries = await client.complete({
  ref: { type: "ref/prompt", name: "trip" },
  argument: { name: "country", value: "bra" },
});
const cities = await client.complete({
  ref: { type: "ref/resource", uri: "geo://cities/{country}/{city}" },
  argument: { name: "city", value: "sa" },
  context: { arguments: { country: "brazil" } },
});
const prompt = await client.getPrompt({ name: "trip", arguments: { country: "brazil", city: "sao paulo" } });
const resource = await client.readResource({ uri: "geo://cities/BR/S%C3%A3o%20Paulo" });
console.log(JSON.stringify({
  countries: countries.completion,
  titles: countries._meta["typeahead/rich-values"].items,
  cities: cities.completion.values,
  texts: [prompt.messages[0].content.text, resource.contents[0].text],
}));
await client.close();
