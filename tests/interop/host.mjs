// A server on the TypeScript SDK that has no completions, for `wrap`.
import { McpServer, ResourceTemplate } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const server = new McpServer({ name: "host", version: "1" });
server.registerPrompt("trip", { argsSchema: { country: z.string(), city: z.string() } }, (asked) => ({
  messages: [{ role: "user", content: { type: "text", text: `Host: ${asked.city}, ${asked.country}` } }],
}));
const cities = new ResourceTemplate("geo://cities/{country}/{city}", { list: undefined });
server.registerResource("city", cities, {}, (uri, { country }) => ({
  contents: [{ uri: uri.href, text: country }],
}));
server.registerTool("hello", {}, () => ({ content: [{ type: "text", text: "Hello" }] }));
server.registerTool("visit", { inputSchema: { stop: z.number().int() } }, ({ stop }) => ({
  content: [{ type: "text", text: `Stop ${stop}` }],
}));
await server.connect(new StdioServerTransport());
