"use strict";

const KEY_OF_INPUT_METHOD = 229; // Safari marks the Enter that ends a composition only by this
const KEYS_OF_THE_LIST = ["ArrowDown", "ArrowUp", "Enter"];
const PAUSE_MILLISECONDS = 300; // after which free text reaches the outcome
const ASK_AGAIN_MILLISECONDS = 1000; // while an index is being built

/** One argument: its label, its text or chips, its drop-down, and a note on what is wrong. */
class FieldView {
  /** Each is `{value, title, state}`. A field that is not `multiple` has one at most. */
  choices = [];
  isEdited = false; // its text is not among the choices yet
  #titles = new Map();
  #heldKeys = []; // pressed before the list for the typed text arrived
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
    this.note = element("p", { id: `${id}-note`, class: "note", "aria-live": "polite" });
    this.dropDown = field.has_source && new DropDown(this.input, field, (option) => this.#pick(option));
    const box = element("div", { class: "box" }, this.chips, this.input, this.code);
    const required = field.required && element("small", { "aria-hidden": true }, "required");
    this.element = element(
      "div", { class: "field" },
      element("label", { for: id }, field.name, required),
      element("p", { id: `${id}-about`, class: "quiet", dir: "auto" }, field.description),
      box, this.dropDown.element, this.dropDown.spoken, this.note,
    );
    box.addEventListener("click", ({ target }) => {
      if (target.closest("button") || this.dropDown.isOpen) return;
      document.activeElement === this.input ? this.#suggest() : this.input.focus();
    });
    this.input.addEventListener("focus", () => this.#suggest());
    this.input.addEventListener("input", () => this.#edited());
    this.input.addEventListener("keydown", (event) => this.#keyPressed(event), { capture: true });
    this.input.addEventListener("blur", () => this.finish());
    this.#draw();
  }

  /** What the service takes for this field. */
  get value() {
    const values = this.choices.map((choice) => choice.value);
    return this.field.multiple ? values : (values[0] ?? "");
  }

  get isInvalid() {
    return this.input.getAttribute("aria-invalid") === "true";
  }

  /** The service has checked the choices. Text that is being typed is left alone. */
  show(choices) {
    if (this.isEdited && !this.field.multiple) return;
    this.choices = choices.filter((c, at) => choices.findIndex((d) => d.value === c.value) === at);
    // A row that no longer fits its parent keeps the title by which the user knows it.
    for (const choice of this.choices) choice.title ??= this.#titles.get(choice.value);
    this.#draw();
  }

  /** Takes the typed text as it is. The service then says what it stands for. */
  finish() {
    this.#close();
    if (!this.isEdited) return;
    this.#choose(this.#itemsIn(this.input.value).map((value) => ({ value })));
  }

  /** A pasted list becomes several chips. Text in quotes is one item, whatever it holds. */
  #itemsIn(text) {
    if (!this.field.multiple) return text.trim() ? [text] : [];
    const quoted = /^\s*"([^"]*)"\s*$/.exec(text);
    return (quoted ? [quoted[1]] : text.split(this.field.separator)).map((item) => item.trim()).filter(Boolean);
  }

  #edited() {
    this.isEdited = true;
    if (!this.field.multiple) this.code.textContent = "";
    this.#heldKeys = [];
    this.#say("");
    this.form.markIfStale();
    this.#suggest();
    clearTimeout(this.#pause);
    if (!this.dropDown && !this.field.multiple) this.#pause = setTimeout(() => this.finish(), PAUSE_MILLISECONDS);
  }

  async #suggest() {
    if (!this.dropDown) return;
    clearTimeout(this.#askingAgain);
    const request = { argument: this.field.name, text: this.#typed(), ...this.form.request };
    this.dropDown.wait();
    const answer = await this.requests.send({ action: "complete", ...request });
    if (!answer) return;
    this.dropDown.show(answer, answer.is_narrow ? "Still indexing…" : this.#nothing(request.text));
    if (this.requests.isWaiting) return this.dropDown.wait();
    if (answer.is_narrow) this.#askingAgain = setTimeout(() => this.#askAgain(), ASK_AGAIN_MILLISECONDS);
    this.form.onKeystroke?.(request);
    for (const key of this.#heldKeys.splice(0)) this.input.dispatchEvent(new KeyboardEvent("keydown", { key }));
  }

  /** A list in which the user has begun to pick stays as it is. */
  #askAgain() {
    if (!this.input.hasAttribute("aria-activedescendant")) this.#suggest();
  }

  /** A field that shows its choice offers all the others. One that shows a path offers its folder. */
  #typed() {
    const [one] = this.choices;
    const isSearch = !this.field.multiple && one && one.state !== "known" && !one.title;
    if (this.isEdited || isSearch) return this.input.value;
    const separator = this.field.level_separator;
    const path = separator && !this.field.multiple ? this.value : "";
    return path.includes(separator) ? path.slice(0, path.lastIndexOf(separator) + separator.length) : "";
  }

  #nothing(text) {
    if (this.field.missing_claims.length) return `Nothing to choose without the claim ${listOf(this.field.missing_claims)}.`;
    const unset = this.field.needs.filter((name) => !this.form.isSet(name));
    if (unset.length) return `Choose ${listOf(unset)} first.`;
    const more = this.field.multiple && this.choices.length ? " more" : "";
    return `${text ? "No match" : `Nothing${more} to choose`}${this.#under()}.`;
  }

  #under() {
    const set = this.field.parents.filter((name) => this.form.isSet(name));
    return set.length ? ` under this ${listOf(set)}` : "";
  }

  #keyPressed(event) {
    if (event.isComposing || event.keyCode === KEY_OF_INPUT_METHOD) {
      event.stopImmediatePropagation();
    } else if (this.requests.isWaiting && KEYS_OF_THE_LIST.includes(event.key)) {
      this.#heldKeys.push(event.key); // or it would pick from the list for earlier text
      event.preventDefault();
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
    this.#choose([{ value: option.value, title: option.title, state: "known" }]);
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
    this.choices = this.choices.filter((each) => each !== choice);
    this.#draw();
    this.form.changed();
    document.activeElement === this.input ? this.#suggest() : this.input.focus();
  }

  #close() {
    this.requests.cancel();
    clearTimeout(this.#askingAgain);
    this.#heldKeys = [];
    if (this.dropDown) this.dropDown.close();
  }

  #draw() {
    this.#titles = new Map(this.choices.map(({ value, title }) => [value, title]));
    const [one] = this.field.multiple ? [] : this.choices;
    // A path is edited as a path, so it is not shown by its title.
    const title = this.field.level_separator ? null : one?.title;
    const text = title || one?.value || "";
    // White space alone is no value, but may be the start of one that is being typed.
    if (!this.isEdited && this.input.value.trim() !== text.trim()) this.input.value = text;
    this.code.textContent = title && title !== one.value ? one.value : "";
    if (this.field.multiple) this.#drawChips();
    this.#sayWhatIsWrong();
  }

  #drawChips() {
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
    const cause = wrong.state === "ambiguous" ? "is the name of several values" : `is not in the list${this.#under()}`;
    const remedy = this.field.strict ? "Pick one from the list." : "It is used as it is.";
    this.#say(`“${wrong.title || wrong.value}” ${cause}. ${remedy}`, this.field.strict);
  }

  #say(note, isInvalid = false) {
    if (this.note.textContent !== note) this.note.textContent = note;
    this.note.className = `note ${isInvalid ? "error" : "warning"}`;
    this.input.setAttribute("aria-invalid", isInvalid);
  }
}
