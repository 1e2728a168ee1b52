"use strict";

const PAUSE_MILLISECONDS = 300; // after which free text reaches the outcome
const ASK_AGAIN_MILLISECONDS = 1000; // while an index is being built

/** One argument: its label, its text or chips, its drop-down, and a note on what is wrong. */
class FieldView {
  /** See choices.js. Only a `multiple` field has several. */
  choices = [];
  isEdited = false; // its text is not among the choices yet
  #waitsFor = []; // the unset parents that it needs
  #reopened = null; // the chip whose text is in the input
  #notValid = null; // a text that Enter may replace by its one match
  #drawnChips;
  #retry = new Retry();
  #pause;
  #askingAgain;

  constructor(field, id, form) {
    Object.assign(this, { field, form, requests: new Newest(form.ask, { keepsOldest: true }) });
    const isFreeText = !field.has_source && !field.multiple; // which may have several lines
    this.input = element(isFreeText ? "textarea" : "input", {
      id, dir: "auto", autocomplete: "off", "aria-required": field.required,
      "aria-describedby": `${id}-about ${id}-note`,
      ...(field.has_source && { spellcheck: false, autocapitalize: "off", autocorrect: "off" }),
    });
    this.chips = element("span", { class: "chips" });
    this.code = element("bdi", { class: "code" });
    this.fullText = element("p", { class: "full-text", dir: "auto", "aria-hidden": true });
    this.about = element("p", { class: "quiet", dir: "auto" });
    this.note = element("p", { id: `${id}-note`, class: "note", "aria-live": "polite" });
    this.dropDown = field.has_source && new DropDown(this.input, field, (option) => this.#pick(option));
    const box = element("div", { class: "box" }, this.chips, this.input, this.code);
    const required = field.required && element("small", { "aria-hidden": true }, "required");
    this.element = element(
      "div", { class: "field" },
      element("label", { for: id }, field.name, required),
      element("p", { id: `${id}-about`, class: "quiet", dir: "auto" }, field.description),
      box, this.dropDown.element, this.dropDown.spoken, this.fullText, this.about, this.note,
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
    new ResizeObserver(() => requestAnimationFrame(() => this.#fitText())).observe(this.input);
    this.#draw();
  }

  /** What the service takes for this field. */
  get value() {
    const entries = this.choices.map(entryOf);
    return this.field.multiple ? entries : (entries[0] ?? "");
  }

  /** All that the user has entered, for `restore`. */
  get draft() {
    const text = this.isEdited ? this.input.value : null;
    return { choices: this.choices, text, hasFocus: document.activeElement === this.input };
  }

  restore({ choices = [], text = null }) {
    const kept = this.field.multiple ? choices : choices.slice(0, 1); // the file may have been edited
    this.choices = kept.map((choice) => ({ under: valuesOf(this.#parents), ...choice }));
    this.isEdited = text !== null;
    this.input.value = text ?? "";
    this.#draw();
  }

  /** The service has checked the choices. Text that is being typed is left alone. */
  show(checked, waitsFor) {
    this.#waitsFor = waitsFor;
    if (this.isEdited && !this.field.multiple) return;
    const offered = this.#ambiguous?.value;
    const unmatched = this.choices.filter(({ is_list }) => !is_list);
    const list = this.choices.find(({ is_list }) => is_list) ?? this.choices[0];
    const choices = checked.map((each) => {
      const at = unmatched.findIndex(({ value }) => value === each.text);
      const [own] = at < 0 ? [] : unmatched.splice(at, 1);
      // An item of a list becomes a choice of its own.
      const choice = own ?? { value: each.text, typed: list.value, under: list.under };
      return Object.assign(choice, afterCheck(choice, each, this.#parents));
    });
    this.#setChoices(choices);
    if (this.#ambiguous?.value !== offered) this.askAgain();
  }

  /** Takes the typed text as it is. The service then says what it stands for. */
  finish() {
    this.#close();
    const { value } = this.input;
    // The text of one chip stays one chip, even if it holds a separator.
    const is_list = this.#reopened ? this.#reopened.is_list : this.field.multiple;
    if (this.isEdited) return this.#choose(value.trim() ? [{ value, is_list }] : []);
    this.#reopened = null;
    this.#draw();
  }

  /** Asks again for a list that is on show, unless the user has begun to pick in it. */
  askAgain() {
    const isOnShow = (this.dropDown.isOpen || this.requests.isWaiting) && this.element.isConnected;
    if (isOnShow && !this.input.hasAttribute("aria-activedescendant")) this.#suggest();
  }

  get #parents() {
    return this.form.choicesAbove(this.field);
  }

  /** The choice whose candidates the list offers, until the user types. */
  get #ambiguous() {
    if (this.isEdited) return undefined;
    return (this.#reopened ? [this.#reopened] : this.choices).find(({ candidates }) => candidates?.length);
  }

  /** An input would turn the line breaks of a spreadsheet's column into spaces. */
  #pasted(event) {
    if (this.field.multiple && !this.#reopened) {
      const pasted = pastedChoices(event.clipboardData, this.field.separator);
      if (!pasted) return;
      event.preventDefault();
      if (this.input.selectionEnd - this.input.selectionStart === this.input.value.length) this.input.value = "";
      this.finish();
      return this.#choose(pasted);
    }
    const cells = pastedCells(event.clipboardData);
    if (cells?.length !== 1) return;
    event.preventDefault();
    document.execCommand("insertText", false, cells[0]);
  }

  /** Puts a chip's text into the input. The chip stays until something replaces it. */
  #reopen(choice) {
    this.finish();
    this.#reopened = choice;
    this.#draw();
    document.activeElement === this.input ? this.#suggest() : this.input.focus();
  }

  /** So that typing replaces it. A path is edited instead. */
  #selectPick() {
    const isReplaced = !this.isEdited && !this.field.level_separator && this.choices[0]?.is_picked;
    if (isReplaced && document.activeElement === this.input) this.input.select();
  }

  #edited() {
    this.isEdited = true;
    if (!this.field.multiple) this.code.textContent = this.about.textContent = "";
    this.#notValid = null;
    this.#say("");
    this.#fitText();
    this.form.markIfStale();
    this.form.onEdit?.();
    this.#suggest();
    clearTimeout(this.#pause);
    if (!this.dropDown && !this.field.multiple) this.#pause = setTimeout(() => this.finish(), PAUSE_MILLISECONDS);
  }

  async #suggest() {
    if (!this.dropDown) return;
    clearTimeout(this.#askingAgain);
    this.#retry.cancel();
    if (this.#ambiguous) return this.#offerCandidates();
    const request = { argument: this.field.name, text: this.#typed(), ...this.form.request };
    if (this.field.multiple) {
      // The service does not offer what is chosen, but these may have to be picked again.
      const settled = this.choices.filter((choice) => choice !== this.#reopened && !isFlagged(choice));
      request.values[this.field.name] = settled.map(entryOf);
    }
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

  #offerCandidates() {
    const { value, candidates } = this.#ambiguous;
    this.#close();
    this.dropDown.show({ options: candidates, caption: `Which “${value}”?` });
    releaseKeys();
  }

  /** A field that shows its choice offers all the others. One that shows a path offers its folder. */
  #typed() {
    const [one] = this.choices;
    const isSearch = !this.field.multiple && one && !one.is_picked;
    if (this.isEdited || this.#reopened || isSearch) return this.input.value;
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
      if (event.shiftKey && this.input.matches("textarea")) return;
      event.preventDefault();
      this.#enter();
    } else if (event.key === "Escape") {
      this.#close();
    } else if (event.key === "ArrowDown" && !this.dropDown.isOpen) {
      this.#suggest();
    } else if (event.key === "Backspace" && this.field.multiple && !this.input.value && !event.repeat) {
      this.#remove(this.#reopened ?? this.choices.at(-1));
    }
  }

  /** In a strict field, text that is not valid gives way to its one match. Valid text stays. */
  async #enter() {
    const text = this.input.value;
    const isListCurrent = !this.input.hasAttribute("data-waiting");
    const only = this.field.strict && this.isEdited && text.trim() && isListCurrent && this.dropDown.only;
    if (!only) return this.finish();
    if (text === this.#notValid) return this.#pick(only);
    this.input.toggleAttribute("data-waiting", true);
    holdAgain("Enter");
    const { name, multiple } = this.field;
    const values = { ...this.form.values, [name]: multiple ? [text.trim()] : text };
    const answer = await this.requests.send({ action: "check", ...this.form.request, values });
    if (!answer) return;
    if (answer.choices?.[name][0]?.state === "unknown") this.#notValid = text;
    else this.dropDown.close(); // so that there is no match to take
    this.input.removeAttribute("data-waiting");
    releaseKeys();
  }

  #pick(option) {
    if (this.dropDown.isFolder(option)) {
      this.dropDown.keys.clearSelection();
      this.input.value = option.value;
      return this.#edited();
    }
    this.#close();
    this.#reopened ??= this.#ambiguous;
    const { value, title, description } = option;
    this.#choose([{ value, title, description, state: "known", is_picked: true }]);
  }

  #choose(chosen) {
    const added = chosen.map((choice) => ({ ...choice, under: valuesOf(this.#parents) }));
    const isPickedAgain = (old) => isFlagged(old) && added.some((choice) => isSameChoice(choice, old));
    let choices = this.field.multiple ? this.choices.filter((old) => !isPickedAgain(old) || old === this.#reopened) : [];
    const at = choices.indexOf(this.#reopened);
    choices = at < 0 ? [...choices, ...added] : choices.toSpliced(at, 1, ...added);
    this.isEdited = false;
    this.#reopened = this.#notValid = null;
    this.#setChoices(choices);
    this.form.changed();
    this.form.onEdit?.();
  }

  #remove(choice) {
    if (!choice) return;
    this.#setChoices(this.choices.filter((each) => each !== choice));
    this.form.changed();
    this.form.onEdit?.();
    document.activeElement === this.input ? this.#suggest() : this.input.focus();
  }

  #setChoices(choices) {
    this.choices = choices.filter((choice, at) => choices.findIndex((each) => isSameChoice(each, choice)) === at);
    if (!this.choices.includes(this.#reopened)) this.#reopened = null;
    this.#draw();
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
    const text = this.#reopened ? labelOf(this.#reopened).replace(/\s*\n\s*/g, " ") : title || one?.value || "";
    // White space alone is no value, but may be the start of one that is being typed.
    if (!this.isEdited && this.input.value.trim() !== text.trim()) this.input.value = text;
    this.code.textContent = title && title !== one.value ? one.value : "";
    this.about.textContent = one?.description ?? "";
    this.#selectPick();
    this.#fitText();
    if (this.field.multiple) this.#drawChips();
    this.#sayWhatIsWrong();
  }

  /** Two titles may differ only at their ends, so one that the input cuts off is repeated below it. */
  #fitText() {
    const { input } = this;
    if (input.matches("textarea")) input.rows = input.value.split("\n").length;
    const isCutOff = !this.isEdited && input.scrollWidth > input.clientWidth;
    this.fullText.textContent = isCutOff ? input.value : "";
  }

  #drawChips() {
    const chips = this.choices.map((choice) => [labelOf(choice), choice === this.#reopened ? "reopened" : choice.state ?? "pending"]);
    if (this.#drawnChips === JSON.stringify(chips)) return;
    this.#drawnChips = JSON.stringify(chips);
    const focused = [...this.chips.querySelectorAll("button")].indexOf(document.activeElement);
    this.chips.replaceChildren(...chips.map(([label, state], at) => {
      const edit = element("button", { type: "button", "aria-label": `Edit ${label}` }, element("bdi", {}, label));
      const remove = element("button", { type: "button", class: "remove", "aria-label": `Remove ${label}` }, "×");
      edit.addEventListener("click", () => this.#reopen(this.choices[at]));
      remove.addEventListener("click", () => this.#remove(this.choices[at]));
      return element("span", { class: `chip ${state}` }, edit, remove);
    }));
    this.chips.querySelectorAll("button")[focused]?.focus();
  }

  #sayWhatIsWrong() {
    const wrong = this.choices.find(mustBePicked) ?? this.choices.find(isFlagged);
    if (!wrong) return this.#say("");
    if (this.#waitsFor.length) return this.#say(`Choose ${listOf(this.#waitsFor)} first.`);
    const alike = this.choices.filter(({ state }) => state === wrong.state);
    const names = listOf(alike.map((choice) => `“${labelOf(choice)}”`));
    const isPlural = alike.length > 1;
    const cause = {
      unknown: `${isPlural ? "are" : "is"} not in the list${this.#under()}`,
      ambiguous: "could mean several values",
      moved: `${isPlural ? "were" : "was"} chosen under another ${listOf(this.field.parents)}`,
    }[wrong.state];
    const isInvalid = this.field.strict || mustBePicked(wrong);
    this.#say(`${names} ${cause}. ${isInvalid ? "Pick one from the list." : "It is used as it is."}`, isInvalid);
  }

  #say(note, isInvalid = false) {
    if (this.note.textContent !== note) this.note.textContent = note;
    this.note.className = `note ${isInvalid ? "error" : "warning"}`;
    this.input.setAttribute("aria-invalid", isInvalid);
  }
}
