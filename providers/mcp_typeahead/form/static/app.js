"use strict";
// The page as an MCP App. It asks through its host, and sends the outcome into the conversation.

const app = new ExtApps.App({ name: "typeahead", version: "1" });
const opening = new Retry();

async function ask(request, signal) {
  const result = await app.callServerTool({ name: "form_page", arguments: request }, { signal });
  if (result.isError) throw new Problem("refused", textOf(result));
  return result.structuredContent;
}

function textOf(result) {
  return (result.content ?? []).map((block) => block.text ?? "").join("\n");
}

function fail(message) {
  document.getElementById("form").replaceChildren();
  showAlert(message);
}

/** `result` is that of the model's call of the form tool. */
async function openForm(result) {
  const opened = result.structuredContent;
  if (result.isError || !opened) return fail(textOf(result));
  const answer = await new Newest(ask).send({ action: "describe", ref: opened.ref });
  opening.after(answer.problem, () => openForm(result));
  if (answer.problem) return fail(sentenceOf(answer.problem));
  showAlert();
  const drafts = Object.entries(opened.arguments ?? {}).map(([name, given]) => [
    name, { choices: [given].flat().map((value) => ({ value, is_list: !Array.isArray(given) })) },
  ]);
  const view = new FormView(answer.forms[0], ask, drafts);
  const button = element("button", { type: "button", class: "primary" }, "Send");
  const status = element("p", { role: "status" });
  let edits = 0;
  view.onEdit = () => {
    edits += 1;
    status.textContent = "";
  };
  button.addEventListener("click", async () => {
    if (button.ariaDisabled === "true") return;
    button.ariaDisabled = "true"; // unlike `disabled`, this keeps the focus
    status.textContent = "";
    const parts = await view.finish();
    const editsWhenSent = edits;
    const report = parts ? await send(parts) : "";
    if (edits === editsWhenSent) status.textContent = report;
    button.ariaDisabled = "false";
  });
  const actions = element("div", { class: "actions" }, button, status);
  // Above the outcome, whose height changes as a field loses the focus to this button.
  document.getElementById("form").append(actions, view.outcome);
}

/** An App can only speak as the user, so the other roles of a prompt are named in its text. */
async function send(parts) {
  const hasRoles = parts.some(({ role }) => role === "assistant");
  const text = parts.map(({ role, text }) => (hasRoles ? `${role}: ${text}` : text)).join("\n\n");
  const sending = app.sendMessage({ role: "user", content: [{ type: "text", text }] });
  const { isError } = await sending.catch(() => ({ isError: true }));
  return isError ? "The client did not take the message. You can copy it from below." : "Sent.";
}

function followTheme({ theme, styles } = {}) {
  if (theme) ExtApps.applyDocumentTheme(theme);
  if (styles?.variables) ExtApps.applyHostStyleVariables(styles.variables);
}

// The host sizes our frame by the document, which an open drop-down would otherwise overflow.
document.addEventListener("drop-down-toggled", () => {
  const open = document.querySelector(".drop-down:not([hidden])");
  const bottom = open ? open.getBoundingClientRect().bottom + scrollY + 16 : 0;
  document.body.style.minHeight = `${bottom}px`;
});

app.ontoolresult = openForm;
app.ontoolcancelled = () => fail("The call was cancelled.");
app.onhostcontextchanged = followTheme;
app.connect().then(() => followTheme(app.getHostContext()), (error) => fail(error.message));
