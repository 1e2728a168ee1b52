// node client.mjs 1|2 all|tools URL|COMMAND...: prints what that TypeScript client got.
const [major, part, target, ...args] = process.argv.slice(2);
const modules = {
  1: ["client/index", "client/stdio", "client/streamableHttp", "types"].map((name) => `@modelcontextprotocol/sdk/${name}.js`),
  2: ["@modelcontextprotocol/client", "@modelcontextprotocol/client/stdio"],
}[major];
const sdk = Object.assign({}, ...(await Promise.all(modules.map((name) => import(name)))));

const client = new sdk.Client({ name: "interop", version: "1" }, { capabilities: { elicitation: {} } });
client.setRequestHandler(major === "1" ? sdk.ElicitRequestSchema : "elicitation/create", ({ params }) => ({
  action: "accept",
  content: { stop: params.requestedSchema.properties.stop.oneOf.at(-1).const },
}));
await client.connect(
  target.startsWith("http")
    ? new sdk.StreamableHTTPClientTransport(new URL(target))
    : new sdk.StdioClientTransport({ command: target, args }),
);
if (part === "tools") {
  await client.listTools();
  const texts = [];
  for (const stop of ["lyon", "paris", 99]) {
    const result = await client.callTool({ name: "visit", arguments: { stop } });
    texts.push(result.isError ? "refused" : result.content[0].text);
  }
  console.log(JSON.stringify(texts));
  await client.close();
  process.exit();
}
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
