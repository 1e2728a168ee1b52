"use strict";
// The page under `try --web`: a choice of forms, and beside each its outcome, graph and explain.

const POLL_MILLISECONDS = 1000;
const FROZEN_MILLISECONDS = 5000; // a poll that takes longer has failed
const EXPLAIN_AFTER_MILLISECONDS = 150; // so that it never competes with a quick typist

let token = "";
let described = null;
let view = null;
let wasDown = false;
let pollTimer;

async function ask(params, signal) {
  const headers = { "Content-Type": "application/json", Accept: "application/json, text/event-stream" };
  if (token) headers.Authorization = `Bearer ${token}`;
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "typeahead/form", params });
  const response = await fetch("mcp", { method: "POST", headers, body, signal }).catch(() => {
    throw new Problem("down", "the server does not answer");
  });
  if (response.status === 401) throw new Problem("unauthorized", "this server needs a valid token");
  if (!response.ok) {
    const isExplained = response.headers.get("Content-Type")?.startsWith("text/plain");
    const cause = (isExplained && await response.text()) || `the server answered ${response.status}`;
    throw new Problem(response.status >= 500 ? "down" : "refused", cause);
  }
  const { result, error } = await response.json();
  if (error) throw new Problem(error.code === -32602 ? "refused" : "down", error.message);
  return result;
}

const card = (title, content) => element("section", { class: "card" }, element("h2", {}, title), content);
const serverName = element("strong");
const signedIn = element("span", { class: "quiet caller" });
const signOut = element("button", { type: "button", hidden: "" }, "Sign out");
const picker = element("select");
const outcome = element("div");
const graph = element("ul", { class: "graph" });
const explanation = element("pre", { tabindex: 0 });
const explainCard = element("details", { class: "card", open: "" }, element("summary", {}, "Explain"), explanation);
const pickerLabel = element("label", { hidden: "" }, "Form", picker);
const side = element("div", { hidden: "" }, card("Result", outcome), card("What narrows what", graph), explainCard);
document.querySelector("main").prepend(element("div", { class: "bar" }, serverName, signedIn, signOut, pickerLabel));
document.querySelector("main").append(side);
picker.addEventListener("change", () => {
  keepDraft();
  openForm();
});
signOut.addEventListener("click", () => {
  token = "";
  askForToken();
  sessionStorage.removeItem("draft");
});
addEventListener("pagehide", keepDraft);

const ownerOf = ({ name, caller }) => JSON.stringify([name, caller]);

/** What has been entered outlasts another form, an edit of the file, a reload and a new token, in this tab. */
function keepDraft() {
  if (!view) return;
  const { ref } = view.form;
  const forms = { ...keptDraft().forms, [ref]: view.drafts };
  sessionStorage.setItem("draft", JSON.stringify({ owner: ownerOf(described), ref, forms }));
}

/** Another caller's draft is thrown away. */
function keptDraft() {
  const draft = JSON.parse(sessionStorage.getItem("draft"));
  if (draft?.owner === ownerOf(described)) return draft;
  sessionStorage.removeItem("draft");
  return {};
}

function closeForm() {
  clearTimeout(explainTimer);
  explaining.cancel();
  if (view) view.onKeystroke = null;
  view = null;
  for (const each of [outcome, graph, explanation]) each.replaceChildren();
}

function openForm() {
  closeForm();
  const form = described.forms[picker.selectedIndex];
  side.hidden = pickerLabel.hidden = !form;
  if (!form) {
    return document.getElementById("form").replaceChildren(
      element("h1", {}, "No forms"),
      element("p", { class: "quiet" }, "The file has no prompt, resource or tool that you may see."),
    );
  }
  view = new FormView(form, ask, new Map(Object.entries(keptDraft().forms ?? {})).get(form.ref));
  view.onKeystroke = explainSoon;
  outcome.replaceChildren(view.outcome);
  graph.replaceChildren(...branches(form.fields, undefined));
  explanation.textContent = "Type in a field to see how its answer is found.";
}

/** A field with several parents hangs under the last of them, and names them all. */
function branches(fields, parent) {
  const lastParent = (field) => fields.findLast(({ name }) => field.parents.includes(name))?.name;
  return fields.filter((field) => lastParent(field) === parent).map((field) => {
    const note = field.parents.length > 1 ? ` under ${listOf(field.parents)}` : !field.has_source && " free text";
    const below = branches(fields, field.name);
    return element(
      "li", {}, element("b", {}, field.name),
      note && element("span", { class: "quiet" }, note), below.length && element("ul", {}, ...below),
    );
  });
}

const explaining = new Newest(ask);
let explainTimer;

function explainSoon(request) {
  clearTimeout(explainTimer);
  if (explainCard.hidden || !explainCard.open) return;
  explainTimer = setTimeout(async () => {
    const answer = await explaining.send({ action: "explain", ...request });
    if (answer) explanation.textContent = answer.problem ? sentenceOf(answer.problem) : answer.lines.join("\n");
  }, EXPLAIN_AFTER_MILLISECONDS);
}

const describing = new Newest((params, signal) => ask(params, AbortSignal.any([signal, AbortSignal.timeout(FROZEN_MILLISECONDS)])));

/** Follows edits of the file, restarts of the server and changes of the caller. */
async function describe() {
  const answer = await describing.send({ action: "describe" });
  if (!answer) return;
  if (answer.problem?.kind === "unauthorized") return askForToken();
  pollTimer = setTimeout(describe, POLL_MILLISECONDS);
  const isBack = wasDown;
  wasDown = Boolean(answer.problem);
  if (wasDown) return showAlert(sentenceOf(answer.problem));
  if (!isBack && JSON.stringify(answer) === JSON.stringify(described)) return;
  showServer(answer);
  const formsOf = (each) => JSON.stringify([ownerOf(each), each.forms]);
  if (described && formsOf(answer) === formsOf(described)) {
    described = answer;
    return view?.refresh();
  }
  keepDraft();
  described = answer;
  const draft = keptDraft();
  const kept = answer.forms.findIndex((form) => form.ref === draft.ref);
  picker.replaceChildren(...answer.forms.map((form) => element("option", {}, form.title === form.ref || form.kind === "tool" ? form.ref : form.title)));
  picker.selectedIndex = kept < 0 ? answer.first : kept;
  openForm();
}

function showServer({ name, caller, mistakes, troubles, needs_restart, may_explain }) {
  showAlert(
    mistakes.length && element("p", {}, "The file has a mistake. Its last good version is in use."),
    ...mistakes.map((mistake) => element("pre", {}, mistake)),
    troubles.length && element("p", {}, "A source or query does not work."),
    ...troubles.map((trouble) => element("pre", {}, trouble)),
    needs_restart.length && element("p", {}, `Restart the server to apply ${listOf(needs_restart)}.`),
  );
  explainCard.hidden = !may_explain;
  document.title = serverName.textContent = name;
  signedIn.textContent = caller && `Signed in as ${caller}`;
  signOut.hidden = !token;
}

function askForToken() {
  const input = element("input", { id: "token", class: "token", type: "password", autocomplete: "off" });
  const button = element("button", { type: "button", class: "primary" }, "Go on");
  const submit = () => {
    token = input.value.replace(/^\s*Bearer\s+|[^!-~]/gi, "");
    button.disabled = input.disabled = true;
    describe();
  };
  button.addEventListener("click", submit);
  input.addEventListener("keydown", ({ key }) => key === "Enter" && submit());
  showAlert(token && "That token was refused, or has expired.");
  clearTimeout(pollTimer);
  describing.cancel();
  keepDraft();
  closeForm();
  described = null;
  picker.replaceChildren();
  signedIn.textContent = "";
  side.hidden = pickerLabel.hidden = signOut.hidden = true;
  document.getElementById("form").replaceChildren(
    element("h1", {}, "This server needs a token"),
    element("p", { class: "quiet" }, "On your own machine, you can instead start it with --claim or --scope."),
    element("label", { for: "token" }, "Bearer token"), input, element("div", { class: "actions" }, button),
  );
  input.focus();
}

describe();
