// A chat client's side of an App, on the official AppBridge. The test connects it to a real server.
import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";

window.messages = [];
window.showApp = async (html, input, result) => {
  const frame = Object.assign(document.createElement("iframe"), { title: "App", width: 420 });
  frame.sandbox = "allow-scripts";
  document.body.append(frame);
  const capabilities = { serverTools: {}, message: { text: {} } };
  const options = { hostContext: { theme: "dark" } };
  const bridge = (window.bridge = new AppBridge(null, { name: "test", version: "1" }, capabilities, options));
  bridge.oncalltool = (params) => window.callTool(params.name, params.arguments);
  bridge.onmessage = async (message) => (window.messages.push(message), {});
  bridge.onsizechange = ({ height }) => (frame.height = height);
  bridge.oninitialized = async () => {
    await bridge.sendToolInput({ arguments: input });
    await bridge.sendToolResult(result);
  };
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  frame.srcdoc = html;
};
