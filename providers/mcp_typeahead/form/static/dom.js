"use strict";

/** Strings among the children become text nodes, so no row or argument is ever read as markup. */
function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.filter(Boolean));
  return made;
}

/** A failed request. Its kind is "refused" or "down". */
class Problem extends Error {
  constructor(kind, message) {
    super(message);
    this.kind = kind;
  }
}

function sentenceOf(problem) {
  const start = problem.kind === "refused" ? "Refused" : "Not available";
  return `${start}: ${problem.message}`;
}

/** Sends requests of which only the newest counts, so a slow answer never overwrites a later one. */
class Newest {
  #running = null;

  constructor(ask) {
    this.ask = ask;
  }

  /** Gives the answer, `{problem}`, or null if another request has followed. */
  async send(request) {
    this.cancel();
    const { signal } = (this.#running = new AbortController());
    let answer;
    try {
      answer = await this.ask(request, signal);
    } catch (error) {
      answer = { problem: error instanceof Problem ? error : new Problem("down", error.message) };
    }
    if (signal.aborted) return null;
    this.#running = null;
    return answer;
  }

  cancel() {
    this.#running?.abort();
  }
}

function showAlert(...children) {
  const alert = document.getElementById("alert");
  const next = element("div", {}, ...children);
  // A screen reader would read an unchanged alert out again.
  if (alert.textContent !== next.textContent) alert.replaceChildren(...next.childNodes);
}
