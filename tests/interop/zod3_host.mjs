// A server whose schemas come from zod 3, which writes a repeated type as a `$ref` to its first use.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod/v3";

const server = new McpServer({ name: "host", version: "1" });
const id = z.number().int();
const echo = (sent) => ({ content: [{ type: "text", text: JSON.stringify(sent) }] });
server.registerTool("plain", { inputSchema: { first: id, second: id, unchecked: id } }, echo);
server.registerTool("nullable", { inputSchema: { first: id.nullable(), second: id, unchecked: id } }, echo);
await server.connect(new StdioServerTransport());
