"""`match: smart` by brute force, row by row, for Latin letters and numbers that stand alone."""

import re
from functools import cache
from string import punctuation

from .oracle import fold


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


def has_all(words, keys, whole=False):
    """Neighbours may be one stored word."""
    return not words or any(
        has(keys, "".join(words[:n]), whole) and has_all(words[n:], keys, whole)
        for n in range(1, len(words) + 1)
    )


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
        if has_all(words, self.name_keys):
            if starts:
                return (2, not self._is_marked_as(text.strip()))
            if not self._has_a_word_for_each(words):
                return (4,)
            is_whole = has_all(words, self.name_keys, whole=True)
            return (3, not is_whole, not (len(words) == len(self.words) > 1))
        if starts:
            return (5,)
        in_alias = any(joined(alias).startswith(letters) for alias in self.aliases)
        return (6,) if in_alias or has_all(words, self.all_keys) else None

    def _is_marked_as(self, text):
        marks = set(text) & set(punctuation) - {"-"}
        if not marks or not marks <= set(fold("".join(self.names))):
            return False
        return text[-1] not in marks or words_of(text)[-1] in self.name_keys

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


def expected(rows, text):
    """The matches before any close one, each as (value, title). `rows` are `Row`s under the parents."""
    tiers = {}
    for row in rows:
        if (tier := row.tier(text)) is not None:
            tiers[row.value] = min(tier, tiers.get(row.value, tier))
    best = {row.value: row for row in sorted(rows, key=lambda row: row.place, reverse=True)}
    ordered = sorted(tiers, key=lambda value: (tiers[value], best[value].place))
    ordered.sort(key=lambda value: text.lstrip() not in (value, best[value].title))
    return [(value, best[value].title) for value in ordered]
