// oidc-provider as the authorization server, and on the same port a small host that takes its tokens.
// A user who is asked agrees at once. /test/ lets a test see and change what has been issued.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import Provider from "oidc-provider";

const port = process.argv[2];
const secret = process.env.CLIENT_SECRET;
const origin = `http://127.0.0.1:${port}`;
const state = { secrets: [], refreshes: 0, refused: 0, elsewhere: [], seconds: 3600, session: 0, issuer: origin };
let grants = [];
let accessTokens = [];

const provider = new Provider(origin, {
  clients: [
    {
      client_id: "robot", client_secret: secret, token_endpoint_auth_method: "client_secret_post",
      grant_types: ["client_credentials"], response_types: [], redirect_uris: [],
    },
    {
      client_id: "app", client_secret: secret, token_endpoint_auth_method: "client_secret_post",
      application_type: "native", grant_types: ["authorization_code", "refresh_token"],
      redirect_uris: ["http://127.0.0.1/callback"],
    },
  ],
  scopes: ["openid", "offline_access", "read", "write"],
  features: {
    devInteractions: { enabled: false },
    registration: { enabled: true },
    revocation: { enabled: true },
    clientCredentials: { enabled: true },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo: (_, audience) => ({ scope: "read write", audience, accessTokenTTL: state.seconds }),
    },
  },
  issueRefreshToken: () => true,
  rotateRefreshToken: true, // so a refresh token that is used twice ends the whole login
});
provider.on("grant.success", ({ body, oidc }) => {
  state.secrets.push(...[body.access_token, body.refresh_token].filter(Boolean));
  state.refreshes += oidc.params.grant_type === "refresh_token";
  accessTokens.push(body.access_token);
});
provider.on("grant.error", () => state.refused++);

const find = async (token) => (await provider.AccessToken.find(token)) ?? provider.ClientCredentials.find(token);

async function agree(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId: "user", clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  grant.addResourceScope(params.resource, params.scope);
  const grantId = await grant.save();
  grants.push(grantId);
  await provider.interactionFinished(request, response, { login: { accountId: "user" }, consent: { grantId } });
}

const team = { type: "object", properties: { team: { type: "string" } } };
const tools = [
  { name: "list_teams", inputSchema: { type: "object" }, annotations: { readOnlyHint: true } },
  { name: "get_team", inputSchema: team, annotations: { readOnlyHint: true } },
  { name: "rename_team", inputSchema: team },
];

async function host(request, response, reply) {
  const bearer = request.headers.authorization?.replace("Bearer ", "");
  if (request.url !== "/mcp" && bearer) state.elsewhere.push(bearer);
  const token = bearer && (await find(bearer));
  const challenge = (status, words) => reply(status, {}, {
    "www-authenticate": `Bearer ${words}, resource_metadata="${origin}/.well-known/oauth-protected-resource${request.url}"`,
  });
  if (token?.aud !== origin + request.url) return challenge(401, 'scope="read"');
  if (request.method !== "POST") return reply(405, {});
  const { id, method, params } = await json(request);
  const answer = (result, headers) => reply(200, { jsonrpc: "2.0", id, result }, headers);
  if (method === "initialize") {
    const serverInfo = { name: "teams", version: "1" };
    const result = { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo };
    return answer(result, { "mcp-session-id": String(state.session) });
  }
  if (request.headers["mcp-session-id"] !== String(state.session)) return reply(404, {});
  if (id === undefined) return reply(202);
  if (method === "tools/list") return answer({ tools });
  if (params?.name === "rename_team" && !token.scopes.has("write")) {
    return challenge(403, 'error="insufficient_scope", scope="write"');
  }
  answer({ content: [{ type: "text", text: JSON.stringify([{ id: "design" }, { id: "sales" }]) }] });
}

async function change({ revoke, ...settings }) {
  Object.assign(state, settings);
  if (revoke) for (const token of accessTokens.splice(0)) await (await find(token))?.destroy();
  if (revoke === "login") for (const id of grants.splice(0)) await (await provider.Grant.find(id))?.destroy();
  return state;
}

const authorizationServer = provider.callback();
createServer(async (request, response) => {
  const reply = (status, body, headers) =>
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
  const [, resource] = request.url.split("/.well-known/oauth-protected-resource");
  if (resource) return reply(200, { resource: origin + resource, authorization_servers: [state.issuer] });
  if (request.url.startsWith("/mcp")) return host(request, response, reply);
  if (request.url.startsWith("/interaction/")) return agree(request, response);
  if (request.url === "/test/") return reply(200, await change(await json(request)));
  authorizationServer(request, response);
}).listen(port, "127.0.0.1");
