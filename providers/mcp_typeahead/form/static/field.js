"use strict";

const PAUSE_MILLISECONDS = 300; // after which free text reaches the outcome
const ASK_AGAIN_MILLISECONDS = 1000; // while an index is being built

/** One argument: its label, its text or chips, its drop-down, and a note on what is wrong. */
class FieldView {
  /** Each is the service's `Choice`, or an `Entry` that it has yet to check. Only a `multiple` field has several. */
  choices = [];
  isEdited = false; // its text is not among the choices yet
  #waitsFor = []; // the unset parents that it needs
  #drawnChips;
  #retry = new Retry();
  #pause;
  #askingAgain;

  constructor(field, id, form) {
    Object.assign(this, { field, form, requests: new Newest(form.ask, { keepsOldest: true }) });
    this.input = element("input", {
      id, dir: "auto", autocomplete: "off", "aria-required": field.required,
      "aria-describedby": `${id}-about ${id}-note`,
      ...(field.has_source && { spellcheck: false, autocapitalize: "off", autocorrect: "off" }),
    });
    this.chips = element("span", { class: "chips" });
    this.code = element("bdi", { class: "code" });
    this.about = element("p", { class: "quiet", dir: "auto" });
    this.note = element("p", { id: `${id}-note`, class: "note", "aria-live": "polite" });
    this.dropDown = field.has_source && new DropDown(this.input, field, (option) => this.#pick(option));
    const box = element("div", { class: "box" }, this.chips, this.input, this.code);
    const required = field.required && element("small", { "aria-hidden": true }, "required");
    this.element = element(
      "div", { class: "field" },
      element("label", { for: id }, field.name, required),
      element("p", { id: `${id}-about`, class: "quiet", dir: "auto" }, field.description),
      box, this.dropDown.element, this.dropDown.spoken, this.about, this.note,
    );
    box.addEventListener("click", ({ target }) => {
      if (target.closest("button")) return;
      if (document.activeElement !== this.input) return this.input.focus();
      this.#selectPick();
      if (!this.dropDown.isOpen) this.#suggest();
    });
    // Losing the focus would redraw the chips, and so lose the click on one.
    this.chips.addEventListener("mousedown", (event) => event.preventDefault());
    this.input.addEventListener("focus", () => {
      this.#selectPick();
      this.#suggest();
    });
    this.input.addEventListener("paste", (event) => this.#pasted(event));
    this.input.addEventListener("input", () => this.#edited());
    this.input.addEventListener("keydown", (event) => this.#keyPressed(event), { capture: true });
    this.input.addEventListener("blur", () => this.finish());
    this.#draw();
  }

  /** What the service takes for this field. */
  get value() {
    const entries = this.choices.map(({ value, is_picked = false, is_list = false }) => ({ value, is_picked, is_list }));
    return this.field.multiple ? entries : (entries[0] ?? "");
  }

  /** All that the user has entered, for `restore`. */
  get draft() {
    const text = this.isEdited ? this.input.value : null;
    return { choices: this.choices, text, hasFocus: document.activeElement === this.input };
  }

  restore({ choices = [], text = null }) {
    this.choices = this.field.multiple ? choices : choices.slice(0, 1); // the file may have been edited
    this.isEdited = text !== null;
    this.input.value = text ?? "";
    this.#draw();
  }

  /** The service has checked the choices. Text that is being typed is left alone. */
  show(choices, waitsFor) {
    this.#waitsFor = waitsFor;
    if (this.isEdited && !this.field.multiple) return;
    // A row that no longer fits its parent keeps the title by which the user knows it.
    const titles = new Map(this.choices.map(({ value, title }) => [value, title]));
    for (const choice of choices) choice.title ??= titles.get(choice.value);
    this.choices = choices.filter((c, at) => choices.findIndex((d) => d.value === c.value) === at);
    this.#draw();
  }

  /** Takes the typed text as it is. The service then says what it stands for. */
  finish() {
    this.#close();
    if (!this.isEdited) return;
    const { value } = this.input;
    this.#choose(value.trim() ? [{ value, is_list: this.field.multiple }] : []);
  }

  /** Asks again for a list that is on show, unless the user has begun to pick in it. */
  askAgain() {
    const isOnShow = this.dropDown.isOpen && this.element.isConnected;
    if (isOnShow && !this.input.hasAttribute("aria-activedescendant")) this.#suggest();
  }

  /** An input would turn the line breaks of a spreadsheet's column into spaces. */
  #pasted(event) {
    const value = event.clipboardData.getData("text");
    if (!this.field.multiple || !value.trim().includes("\n")) return;
    event.preventDefault();
    this.finish();
    this.#choose([{ value, is_list: true }]);
  }

  /** So that typing replaces it. A path is edited instead. */
  #selectPick() {
    const isReplaced = !this.isEdited && !this.field.level_separator && this.choices[0]?.is_picked;
    if (isReplaced && document.activeElement === this.input) this.input.select();
  }

  #edited() {
    this.isEdited = true;
    if (!this.field.multiple) this.code.textContent = this.about.textContent = "";
    this.#say("");
    this.form.markIfStale();
    this.#suggest();
    clearTimeout(this.#pause);
    if (!this.dropDown && !this.field.multiple) this.#pause = setTimeout(() => this.finish(), PAUSE_MILLISECONDS);
  }

  async #suggest() {
    if (!this.dropDown) return;
    clearTimeout(this.#askingAgain);
    this.#retry.cancel();
    const request = { argument: this.field.name, text: this.#typed(), ...this.form.request };
    this.dropDown.wait();
    this.input.toggleAttribute("data-waiting", true);
    const answer = await this.requests.send({ action: "complete", ...request });
    if (!answer) return;
    this.dropDown.show(answer, answer.is_narrow ? "Still indexing…" : this.#nothing(request.text, answer.waits_for));
    if (this.requests.isWaiting) return this.dropDown.wait();
    this.input.removeAttribute("data-waiting");
    if (answer.is_narrow) this.#askingAgain = setTimeout(() => this.askAgain(), ASK_AGAIN_MILLISECONDS);
    this.#retry.after(answer.problem, () => this.askAgain());
    this.form.onKeystroke?.(request);
    releaseKeys();
  }

  /** A field that shows its choice offers all the others. One that shows a path offers its folder. */
  #typed() {
    const [one] = this.choices;
    const isSearch = !this.field.multiple && one && !one.is_picked;
    if (this.isEdited || isSearch) return this.input.value;
    const separator = this.field.level_separator;
    const path = separator && !this.field.multiple && one ? one.value : "";
    return path.includes(separator) ? path.slice(0, path.lastIndexOf(separator) + separator.length) : "";
  }

  #nothing(text, waitsFor = []) {
    if (this.field.missing_claims.includes("*")) return "Nothing to choose without a token: the rows depend on who asks.";
    if (this.field.missing_claims.length) return `Nothing to choose without the claim ${listOf(this.field.missing_claims)}.`;
    if (waitsFor.length) return `Choose ${listOf(waitsFor)} first.`;
    const more = this.field.multiple && this.choices.length ? " more" : "";
    return `${text ? "No match" : `Nothing${more} to choose`}${this.#under()}.`;
  }

  #under() {
    const set = this.field.parents.filter((name) => this.form.isSet(name));
    return set.length ? ` under this ${listOf(set)}` : "";
  }

  #keyPressed(event) {
    if (isComposing(event)) {
      event.stopImmediatePropagation();
    } else if (event.key === "Enter" && !this.input.hasAttribute("aria-activedescendant")) {
      const only = this.field.strict && this.input.value && this.dropDown.only;
      only ? this.#pick(only) : this.finish();
    } else if (event.key === "Escape") {
      this.#close();
    } else if (event.key === "ArrowDown" && !this.dropDown.isOpen) {
      this.#suggest();
    } else if (event.key === "Backspace" && this.field.multiple && !this.input.value && !event.repeat) {
      this.#remove(this.choices.at(-1));
    }
  }

  #pick(option) {
    if (this.dropDown.isFolder(option)) {
      this.dropDown.keys.clearSelection();
      this.input.value = option.value;
      return this.#edited();
    }
    this.#close();
    const { value, title, description } = option;
    this.#choose([{ value, title, description, state: "known", is_picked: true }]);
  }

  #choose(chosen) {
    this.isEdited = false;
    const isNew = (choice) => !this.choices.some(({ value }) => value === choice.value);
    this.choices = this.field.multiple ? [...this.choices, ...chosen.filter(isNew)] : chosen;
    this.#draw();
    this.form.changed();
  }

  #remove(choice) {
    if (!choice) return;
    this.choices = this.choices.filter(({ value }) => value !== choice.value);
    this.#draw();
    this.form.changed();
    document.activeElement === this.input ? this.#suggest() : this.input.focus();
  }

  #close() {
    this.requests.cancel();
    clearTimeout(this.#askingAgain);
    this.#retry.cancel();
    this.input.removeAttribute("data-waiting");
    if (this.dropDown) this.dropDown.close();
  }

  #draw() {
    const [one] = this.field.multiple ? [] : this.choices;
    // A path is edited as a path, so it is not shown by its title.
    const title = this.field.level_separator ? null : one?.title;
    const text = title || one?.value || "";
    // White space alone is no value, but may be the start of one that is being typed.
    if (!this.isEdited && this.input.value.trim() !== text.trim()) this.input.value = text;
    this.code.textContent = title && title !== one.value ? one.value : "";
    this.about.textContent = one?.description ?? "";
    this.#selectPick();
    if (this.field.multiple) this.#drawChips();
    this.#sayWhatIsWrong();
  }

  #drawChips() {
    if (this.#drawnChips === JSON.stringify(this.choices)) return;
    this.#drawnChips = JSON.stringify(this.choices);
    const focused = [...this.chips.children].findIndex((chip) => chip.contains(document.activeElement));
    this.chips.replaceChildren(...this.choices.map((choice) => {
      const label = choice.title || choice.value;
      const remove = element("button", { type: "button", "aria-label": `Remove ${label}` }, "×");
      remove.addEventListener("click", () => this.#remove(choice));
      return element("span", { class: `chip ${choice.state}` }, element("bdi", {}, label), remove);
    }));
    this.chips.children[focused]?.querySelector("button").focus();
  }

  #sayWhatIsWrong() {
    const wrong = this.choices.find(({ state }) => state === "unknown" || state === "ambiguous");
    if (!wrong) return this.#say("");
    if (this.#waitsFor.length) return this.#say(`Choose ${listOf(this.#waitsFor)} first.`);
    const alike = this.choices.filter(({ state }) => state === wrong.state);
    const names = listOf(alike.map(({ title, value }) => `“${title || value}”`));
    const unknown = `${alike.length > 1 ? "are" : "is"} not in the list${this.#under()}`;
    const cause = wrong.state === "ambiguous" ? "could mean several values" : unknown;
    const remedy = this.field.strict ? "Pick one from the list." : "It is used as it is.";
    this.#say(`${names} ${cause}. ${remedy}`, this.field.strict);
  }

  #say(note, isInvalid = false) {
    if (this.note.textContent !== note) this.note.textContent = note;
    this.note.className = `note ${isInvalid ? "error" : "warning"}`;
    this.input.setAttribute("aria-invalid", isInvalid);
  }
}
