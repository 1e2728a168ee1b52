"use strict";
// A choice is what the user chose: a row (`is_picked`) or a text. Its `under` has the values that
// each parent then had. The service adds its `state`, but cannot make it another row.

/** `parents` has the choices of each field above, by name. */
function valuesOf(parents) {
  return Object.fromEntries([...parents].map(([name, choices]) => [name, choices.map(({ value }) => value)]));
}

/** `checked` is what the service takes the choice for, under today's parents. */
function afterCheck(choice, checked, parents) {
  const changes = [...parents].map(([name, now]) => [name, changeOf(choice.under[name] ?? [], now)]);
  const isMoved = changes.some(([, change]) => mayBeAnotherRow(choice, checked, change));
  const wouldPassAsRow = checked.is_picked && checked.state !== "unknown";
  if (isMoved && wouldPassAsRow) return { ...choice, state: "moved", candidates: [] };

  const next = { ...choice, ...checked, typed: choice.typed ?? choice.value };
  // A row that no longer fits its parent keeps the title by which the user knows it.
  next.title ??= choice.title;
  if (isMoved || (choice.is_picked && checked.state !== "known")) return next;
  const settled = changes.filter(([, change]) => change === "none" || change === "set");
  next.under = { ...choice.under, ...valuesOf(settled.map(([name]) => [name, parents.get(name)])) };
  return next;
}

/** A parent that was typed as `brazil`, and has since been found to be `BR`, has not changed. */
function changeOf(before, now) {
  const kept = now.filter(({ value, typed }) => before.includes(value) || before.includes(typed));
  if (kept.length === now.length && kept.length >= before.length) return "none";
  if (!before.length) return "set";
  return now.length && !kept.length ? "replaced" : "widened or narrowed";
}

function mayBeAnotherRow(choice, checked, change) {
  if (change === "none") return false;
  if (change === "replaced") return true; // two repositories can each have an issue 1
  if (choice.is_picked) return (checked.title ?? "") !== (choice.title ?? "");
  return change !== "set";
}

const isSameChoice = (a, b) => a.value === b.value && Boolean(a.is_picked) === Boolean(b.is_picked);
const isFlagged = ({ state }) => ["unknown", "ambiguous", "moved"].includes(state);
const labelOf = ({ title, value }) => title || value;

/** Used as it is, it would stand for a row that the user has not chosen. */
function mustBePicked({ state, value, candidates = [] }) {
  return state === "moved" || candidates.some((candidate) => candidate.value === value);
}

/** What the service takes for a choice. */
function entryOf({ value, is_picked = false, is_list = false }) {
  return { value, is_picked, is_list };
}
