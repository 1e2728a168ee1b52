"use strict";

/** A form's fields, and the outcome of their values. `ask(request, signal)` reaches the service. */
class FormView {
  outcome = element("div", { class: "stack", "aria-live": "polite" });
  /** Called with each request for suggestions, once they are shown. */
  onKeystroke = null;
  /** Called whenever the user changes a field. */
  onEdit = null;
  #updating;
  #toChoose = [];
  #retry = new Retry();

  /** `drafts` has a pair of name and `FieldView.draft` for each field that starts filled. */
  constructor(form, ask, drafts = []) {
    Object.assign(this, { form, ask, requests: new Newest(ask) });
    dropHeldKeys();
    this.fields = form.fields.map((field, at) => new FieldView(field, `field-${at}`, this));
    const about = form.description && element("p", { class: "quiet", dir: "auto" }, form.description);
    document.getElementById("form").replaceChildren(
      element("div", {}, element("h1", { dir: "auto" }, form.title), about),
      ...this.fields.map((view) => view.element),
    );
    const given = new Map(drafts);
    for (const view of this.fields) view.restore(given.get(view.field.name) ?? {});
    this.fields.find((view) => given.get(view.field.name)?.hasFocus)?.input.focus();
    this.changed();
  }

  get drafts() {
    return this.fields.map((view) => [view.field.name, view.draft]);
  }

  get values() {
    return Object.fromEntries(this.fields.map((view) => [view.field.name, view.value]));
  }

  get request() {
    return { ref: this.form.ref, values: this.values };
  }

  isSet(name) {
    return this.fields.some((view) => view.field.name === name && view.choices.length);
  }

  /** The choices of a field's parents, of their parents and so on, by name. */
  choicesAbove(field) {
    const parents = this.fields.filter((view) => field.parents.includes(view.field.name));
    return new Map(parents.flatMap((view) => [...this.choicesAbove(view.field), [view.field.name, view.choices]]));
  }

  /** The outcome lacks the text that is still being typed. */
  markIfStale() {
    this.outcome.classList.toggle("stale", this.fields.some((view) => view.isEdited));
  }

  changed() {
    this.markIfStale();
    this.#retry.cancel();
    this.#updating = this.#update();
  }

  /** For when the server's answers may have changed. */
  refresh() {
    this.changed();
    for (const view of this.fields) view.askAgain();
  }

  /** The outcome's parts, or nothing while the form is not ready. The first fault gets the focus. */
  async finish() {
    for (const view of this.fields) view.finish();
    this.changed(); // the rows may have changed since
    const parts = await this.#updating;
    if (!parts) this.fields.find((view) => this.#toChoose.includes(view.field.name))?.input.focus();
    return parts;
  }

  async #update() {
    const checked = await this.requests.send({ action: "check", ...this.request });
    if (!checked) return null;
    if (checked.problem) return this.#fail(checked.problem);
    const choices = new Map(Object.entries(checked.choices));
    for (const view of this.fields) {
      const { name } = view.field;
      if (choices.has(name)) view.show(choices.get(name), checked.waits_for[name] ?? []);
    }
    const isOpen = (view) => checked.to_choose.includes(view.field.name) || view.choices.some(mustBePicked);
    this.#toChoose = this.fields.filter(isOpen).map((view) => view.field.name);
    if (this.#toChoose.length) return this.#say(`Choose ${listOf(this.#toChoose)} to go on.`, "quiet");
    const slow = setTimeout(() => this.#say("Loading…", "quiet"), SLOW_MILLISECONDS);
    const preview = await this.requests.send({ action: "preview", ...this.request });
    clearTimeout(slow);
    if (!preview) return null;
    if (preview.problem) return this.#fail(preview.problem);
    this.outcome.replaceChildren(...resultElements(preview.parts));
    return preview.parts;
  }

  #fail(problem) {
    this.#retry.after(problem, () => this.outcome.isConnected && this.changed());
    return this.#say(sentenceOf(problem), problem.kind);
  }

  #say(text, kind) {
    this.outcome.replaceChildren(element("p", { class: kind }, text));
    return null;
  }
}
