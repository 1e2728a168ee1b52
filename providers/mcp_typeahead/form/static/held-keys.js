"use strict";
// A key for a list that has not arrived waits for it, and so does all that is pressed after it.

const KEY_OF_INPUT_METHOD = 229; // Safari marks the Enter that ends a composition only by this
const KEYS_OF_THE_LIST = ["ArrowDown", "ArrowUp", "Enter"];
const KEYS_IN_TURN = [...KEYS_OF_THE_LIST, "Tab", "Backspace"];

let heldKeys = []; // each is `{key, shiftKey}` or `{text}`

const isComposing = (event) => event.isComposing || event.keyCode === KEY_OF_INPUT_METHOD;
const mustWait = (key) => KEYS_OF_THE_LIST.includes(key) && document.activeElement.matches("[data-waiting]");

function hold(event, pressed) {
  event.preventDefault();
  event.stopImmediatePropagation();
  heldKeys.push(pressed);
  releaseKeys();
}

function releaseKeys() {
  while (heldKeys.length && !mustWait(heldKeys[0].key)) replay(heldKeys.shift());
}

/** For a key that turns out to need another answer first. */
function holdAgain(key) {
  heldKeys.unshift({ key });
}

/** The user will wait no longer. Their text is entered, but no row is picked from an old list. */
function releaseKeysNow() {
  let isInList = false;
  for (const pressed of heldKeys.splice(0)) {
    const isArrow = pressed.key?.startsWith("Arrow");
    if (!isArrow) replay(isInList && pressed.key === "Tab" ? { key: "Enter" } : pressed);
    isInList = isArrow;
  }
}

/** A browser does not act on a key that a script sends, so we do what it would have done. */
function replay({ key, shiftKey, text }) {
  if (text) return document.execCommand("insertText", false, text);
  const focused = document.activeElement;
  if (!focused.dispatchEvent(new KeyboardEvent("keydown", { key, shiftKey, cancelable: true }))) return;
  if (key === "Enter" && focused.matches("textarea")) document.execCommand("insertText", false, "\n");
  if (key === "Backspace") document.execCommand("delete");
  if (key === "Enter" && focused.matches("button")) focused.click();
  if (key === "Tab") {
    const stops = [...document.querySelectorAll("input, textarea, button, select, summary")].filter((each) => each.offsetParent);
    stops[stops.indexOf(focused) + (shiftKey ? -1 : 1)]?.focus();
  }
}

document.addEventListener("keydown", (event) => {
  const { key, shiftKey } = event;
  if (!event.isTrusted || isComposing(event)) return;
  if (key === "Escape") releaseKeysNow();
  if (heldKeys.length ? KEYS_IN_TURN.includes(key) : mustWait(key)) hold(event, { key, shiftKey });
}, { capture: true });

document.addEventListener("beforeinput", (event) => {
  if (heldKeys.length && event.cancelable && event.data) hold(event, { text: event.data });
}, { capture: true });

const dropHeldKeys = () => { heldKeys = []; };
document.addEventListener("pointerdown", releaseKeysNow);
