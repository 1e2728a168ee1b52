"""`match: smart` by brute force, row by row, for Latin letters and numbers that stand alone."""

import re
from functools import cache

from .oracle import fold, one_edit_apart


@cache
def words_of(text):
    return tuple(re.findall("[a-z0-9]+", fold(text)))


@cache
def keys_of(text):
    """Each word, each part of `CamelCase` or `a-b`, and each part joined to those after it."""
    keys = set(words_of(text))
    for token in text.split():
        parts = words_of(re.sub("(?<=[a-z])(?=[A-Z])", " ", token))
        keys |= {*parts, *("".join(parts[at:]) for at in range(len(parts)))}
    return frozenset(keys | {key.lstrip("0") for key in keys})


def has(keys, word, whole):
    return word in keys if whole else any(key.startswith(word) for key in keys)


@cache
def is_near(key, word, whole):
    starts = [key] if whole else [key[:n] for n in range(len(word) - 1, len(word) + 2)]
    return any(one_edit_apart(start, word) for start in starts)


def has_mistyped(keys, word, whole, typos):
    if typos == "short" and len(word) == 3 and not word.isdigit():
        return any(len(key) == 4 and one_edit_apart(key, word) for key in keys)
    if len(word) < 4:
        return False
    halves = [(word[:at], word[at:]) for at in range(1, len(word) - 1)]
    return not word.isdigit() and (
        any(first in keys and has(keys, second, whole) for first, second in halves)
        or (typos and any(is_near(key, word, whole) for key in keys))
    )


def fewest_typos(words, keys, whole=False, typos=None):
    """None if the words are not all there. `typos=None` allows no typo of any kind."""
    if not words:
        return 0
    ways = [(n, 0) for n in range(1, len(words) + 1) if has(keys, "".join(words[:n]), whole)]
    if typos is not None and has_mistyped(keys, words[0], whole, typos):
        ways.append((1, 1))
    rests = [(cost, fewest_typos(words[n:], keys, whole, typos)) for n, cost in ways]
    return min((cost + rest for cost, rest in rests if rest is not None), default=None)


class Row:
    def __init__(self, row, keys):
        self.value = row["name"]
        self.title = (row.get("label") if "title" in keys else None) or None
        self.names = [text for text in (self.value, self.title) if text]
        self.aliases = [row["alias"]] if "search" in keys and row.get("alias") else []
        self.name_keys = frozenset().union(*map(keys_of, self.names))
        self.all_keys = self.name_keys.union(*map(keys_of, self.aliases))
        self.words = words_of(self.title or self.value)
        score = row.get("score")
        self.place = (
            (score is None, -(score or 0)),
            natural(self.title or self.value),
            natural(self.value),
            self.value,
            (not self.title, self.title),
        )

    def tier(self, text):
        words, texts = words_of(text), self.names + self.aliases
        letters = "".join(words)
        if fold(text.strip()) in map(fold, texts):
            return (0,)
        if letters in map(joined, texts):
            return (1,)
        starts = any(joined(name).startswith(letters) for name in self.names)
        if fewest_typos(words, self.name_keys) == 0:
            if starts:
                return (2,)
            if not self._has_a_word_for_each(words):
                return (4,)
            is_whole = fewest_typos(words, self.name_keys, whole=True) == 0
            return (3, not is_whole, not (len(words) == len(self.words) > 1))
        if starts:
            return (5,)
        in_alias = any(joined(alias).startswith(letters) for alias in self.aliases)
        return (6,) if in_alias or fewest_typos(words, self.all_keys) == 0 else None

    def typo_tier(self, text, typos):
        words = words_of(text)
        if (count := fewest_typos(words, self.all_keys, typos=typos)) is None:
            return None
        is_whole = fewest_typos(words, self.all_keys, True, typos) is not None
        return (7, count, not is_whole, not (is_whole and len(words) == len(self.words)))

    def last_tier(self, text, typos):
        [word, *others] = words_of(text)
        if typos and others:
            return self.typo_tier(text, "short")
        is_forgiven = typos and len(word) >= 4 and not word.isdigit()
        near = is_forgiven and any(is_near(joined(name), word, False) for name in self.names)
        return (8,) if near else None

    def _has_a_word_for_each(self, words):
        return all(
            sum(own.startswith(word) for own in self.words) > 1
            for word in words
            if sum(other.startswith(word) for other in words) > 1
        )


@cache
def joined(text):
    return "".join(words_of(text))


def natural(text):
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), fold(text))


def expected(rows, text, keys):
    """All matches in order, each as (value, title). `rows` are `Row`s under the parents."""
    typos, tiers = keys.get("typos", True), {}

    def note(tier_of):
        for row in rows:
            if (tier := tier_of(row)) is not None:
                tiers[row.value] = min(tier, tiers.get(row.value, tier))

    note(lambda row: row.tier(text))
    if len(tiers) < 10:
        note(lambda row: row.typo_tier(text, typos))
    if not tiers:
        note(lambda row: row.last_tier(text, typos))
    best = {row.value: row for row in sorted(rows, key=lambda row: row.place, reverse=True)}
    ordered = sorted(tiers, key=lambda value: (tiers[value], best[value].place))
    return [(value, best[value].title) for value in ordered]
