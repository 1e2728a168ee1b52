"use strict";

const SLOW_MILLISECONDS = 200; // a quicker answer needs no "Searching…"
const ROWS_IN_SIGHT = 10; // these are painted first, and the others after that frame

/** The list below a field. ComboboxNav moves through it and sets its ARIA attributes. */
class DropDown {
  #options = [];
  #isForList = false;
  #slow;

  constructor(input, field, onPick) {
    this.field = field;
    const name = `Suggestions for ${field.name}`;
    this.list = element("div", { role: "listbox", id: `${input.id}-list`, "aria-label": name, tabindex: -1 });
    this.status = element("p", { class: "status", "aria-hidden": true });
    this.element = element("div", { class: "drop-down", hidden: "" }, this.list, this.status);
    // A live region is only read out if it was there before it changed.
    this.spoken = element("p", { class: "spoken", role: "status" });
    this.keys = new ComboboxNav(input, this.list);
    this.element.addEventListener("mousedown", (event) => event.preventDefault()); // keep the focus
    this.list.addEventListener("combobox-commit", ({ target }) => {
      onPick(this.#options[[...this.list.children].indexOf(target)]);
    });
  }

  get isOpen() {
    return !this.element.hidden;
  }

  /** The one match, if there is no other. It cannot stand for a whole list of values. */
  get only() {
    return this.#options.length === 1 && !this.#isForList ? this.#options[0] : null;
  }

  wait() {
    this.#slow ??= setTimeout(() => {
      this.list.setAttribute("aria-busy", true);
      this.#open("Searching…");
    }, SLOW_MILLISECONDS);
  }

  /** `nothing` is what to say of an empty list. */
  show({ options = [], total, problem, is_narrow, is_list, caption }, nothing) {
    this.#stopWaiting();
    this.#options = options;
    this.#isForList = is_list;
    const rows = (from, to) => options.slice(from, to).map((option, n) => this.#row(option, from + n));
    this.list.replaceChildren(...rows(0, ROWS_IN_SIGHT));
    requestAnimationFrame(() => setTimeout(() => {
      if (this.#options === options) this.list.append(...rows(ROWS_IN_SIGHT));
    }));
    this.list.hidden = !options.length;
    this.keys.clearSelection();
    const count = `${options.length} of ${total?.toLocaleString("en") ?? "more"}${is_narrow ? " · still indexing" : ""}`;
    this.#open(problem ? sentenceOf(problem) : options.length ? caption ?? count : nothing, problem?.kind);
    this.list.scrollTop = 0;
  }

  close() {
    this.#stopWaiting();
    this.keys.stop();
    this.keys.isComposing = false; // once stopped, it would miss the end of a composition
    this.element.hidden = true;
    this.#options = [];
    this.list.replaceChildren();
    this.spoken.textContent = "";
    this.element.dispatchEvent(new Event("drop-down-toggled", { bubbles: true }));
  }

  isFolder(option) {
    return Boolean(this.field.level_separator) && option.value.endsWith(this.field.level_separator);
  }

  #open(status, kind = "") {
    this.status.textContent = this.spoken.textContent = status;
    this.status.className = `status ${kind}`;
    if (!this.isOpen) {
      this.element.hidden = false;
      this.keys.start();
    }
    this.element.dispatchEvent(new Event("drop-down-toggled", { bubbles: true }));
  }

  #stopWaiting() {
    clearTimeout(this.#slow);
    this.#slow = undefined;
    this.list.removeAttribute("aria-busy");
  }

  #row(option, at) {
    const marked = (parts) => parts.map((part, n) => (n % 2 ? element("mark", {}, part) : part));
    return element(
      "div",
      { role: "option", id: `${this.list.id}-${at}` },
      element("bdi", {}, ...marked(option.label)),
      this.isFolder(option)
        ? element("span", { class: "code", "aria-hidden": true }, "›")
        : option.code && element("bdi", { class: "code" }, ...marked(option.code)),
      option.description && element("bdi", { class: "about" }, option.description),
    );
  }
}
