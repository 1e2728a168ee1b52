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

/** Sends requests so that a slow answer never overwrites a later one. */
class Newest {
  #running = []; // oldest first

  /** With `keepsOldest`, a list still changes for someone who types faster than answers arrive. */
  constructor(ask, { keepsOldest = false } = {}) {
    Object.assign(this, { ask, keepsOldest });
  }

  get isWaiting() {
    return this.#running.length > 0;
  }

  /** Gives the answer, `{problem}`, or null if a later request has replaced this one. */
  async send(request) {
    for (const each of this.#running.splice(this.keepsOldest ? 1 : 0)) each.abort();
    const controller = new AbortController();
    this.#running.push(controller);
    let answer;
    try {
      answer = await this.ask(request, controller.signal);
    } catch (error) {
      answer = { problem: error instanceof Problem ? error : new Problem("down", error.message) };
    }
    if (controller.signal.aborted) return null;
    for (const older of this.#running.splice(0, this.#running.indexOf(controller))) older.abort();
    this.#running.shift();
    return answer;
  }

  cancel() {
    for (const each of this.#running.splice(0)) each.abort();
  }
}

/** Tries again after 1, 2, 4 and then every 8 seconds, since each try counts towards a rate limit. */
class Retry {
  #tries = 0;
  #timer;

  /** Does nothing unless `problem` may pass by itself. */
  after(problem, again) {
    this.cancel();
    if (problem?.kind === "down") this.#timer = setTimeout(again, 1000 * 2 ** Math.min(this.#tries++, 3));
    else this.#tries = 0;
  }

  cancel() {
    clearTimeout(this.#timer);
  }
}

const listOf = (names) => new Intl.ListFormat("en-GB").format(names);

function showAlert(...children) {
  const alert = document.getElementById("alert");
  const next = element("div", {}, ...children);
  // A screen reader would read an unchanged alert out again.
  if (alert.textContent !== next.textContent) alert.replaceChildren(...next.childNodes);
}
