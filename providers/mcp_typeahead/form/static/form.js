"use strict";

/** A form's fields, and the outcome of their values. `ask(request, signal)` reaches the service. */
class FormView {
  outcome = element("div", { class: "stack", "aria-live": "polite" });
  /** Called with each request for suggestions, once they are shown. */
  onKeystroke = null;
  #updating;

  constructor(form, ask, values = {}) {
    Object.assign(this, { form, ask, requests: new Newest(ask) });
    this.fields = form.fields.map((field, at) => new FieldView(field, `field-${at}`, this));
    const about = form.description && element("p", { class: "quiet", dir: "auto" }, form.description);
    document.getElementById("form").replaceChildren(
      element("div", {}, element("h1", { dir: "auto" }, form.title), about),
      ...this.fields.map((view) => view.element),
    );
    const given = new Map(Object.entries(values));
    for (const view of this.fields) {
      view.show([given.get(view.field.name) ?? []].flat().filter(Boolean).map((value) => ({ value })));
    }
    // Sent as they came, since only the service can split the text of a list.
    this.#updating = this.#update(values);
  }

  get values() {
    return Object.fromEntries(this.fields.map((view) => [view.field.name, view.value]));
  }

  get request() {
    return { ref: this.form.ref, values: this.values };
  }

  isSet(name) {
    return this.values[name]?.length > 0;
  }

  /** The outcome lacks the text that is still being typed. */
  markIfStale() {
    this.outcome.classList.toggle("stale", this.fields.some((view) => view.isEdited));
  }

  changed() {
    this.markIfStale();
    this.#updating = this.#update(this.values);
  }

  /** The outcome's parts, or nothing while the form is not ready. The first fault gets the focus. */
  async finish() {
    for (const view of this.fields) view.finish();
    this.changed(); // the rows may have changed since
    const parts = await this.#updating;
    if (!parts) this.#faults()[0]?.input.focus();
    return parts;
  }

  #faults() {
    return this.fields.filter((view) => view.isInvalid || (view.field.required && !view.value.length));
  }

  async #update(values) {
    const checked = await this.requests.send({ action: "check", ref: this.form.ref, values });
    if (!checked) return null;
    const choices = new Map(Object.entries(checked.choices ?? {}));
    for (const view of this.fields) view.show(choices.get(view.field.name) ?? view.choices);
    if (checked.problem) return this.#say(sentenceOf(checked.problem), checked.problem.kind);
    const faults = this.#faults().map((view) => view.field.name);
    if (faults.length) return this.#say(`Choose ${listOf(faults)} to go on.`, "quiet");
    const slow = setTimeout(() => this.#say("Loading…", "quiet"), SLOW_MILLISECONDS);
    const preview = await this.requests.send({ action: "preview", ...this.request });
    clearTimeout(slow);
    if (!preview) return null;
    if (preview.problem) return this.#say(sentenceOf(preview.problem), preview.problem.kind);
    this.outcome.replaceChildren(...resultElements(preview.parts));
    return preview.parts;
  }

  #say(text, kind) {
    this.outcome.replaceChildren(element("p", { class: kind }, text));
    return null;
  }
}
