"""The documented answer, worked out the slow and obvious way. It shares no code with the product."""

import functools
import unicodedata

_REPLACED = {
    **dict(zip("ıłøđðħς’‘ʻʼ-", "iloddhσ'''' ", strict=True)),
    "ß": "ss",
    "æ": "ae",
    "œ": "oe",
    "þ": "th",
}


@functools.cache
def fold(text):
    bare = "".join(c for c in unicodedata.normalize("NFKD", text) if not "\u0300" <= c <= "\u036f")
    return "".join(_REPLACED.get(c, c) for c in bare.lower())


def has_word(text, typed):
    starts = [0] + [at + 1 for at, c in enumerate(text) if c.isascii() and not c.isalnum()]
    return any(text.startswith(typed, at) for at in starts)


def text_of(row, columns):
    columns = [columns] if isinstance(columns, str) else columns or []
    return " ".join(row[column] for column in columns if row.get(column))


def tier_of(row, typed, keys):
    title = text_of(row, keys.get("title"))
    names = [row["name"], title, title and keys.get("show_title") and f"{row['name']} ({title})"]
    names = [fold(name) for name in names if name]
    aliases = [fold(row["alias"])] if "search" in keys and row.get("alias") else []
    tests = [str.startswith, has_word, lambda text, typed: typed in text]
    tests = tests[: ["prefix", "words", "contains"].index(keys.get("match", "prefix")) + 1]
    if typed and typed in names + aliases:
        return 0
    for tier, test in enumerate(tests, 1):
        if any(test(name, typed) for name in names):
            return tier
    if any(test(alias, typed) for alias in aliases for test in tests):
        return 4
    return None


def expected(rows, text, parents, keys):
    """The matches before any close one, in order, each as (value, title, description)."""
    typed, rows_of = fold(text.lstrip()), {}
    for row in rows:
        if row.get("name") and all(row.get(column) == wanted for column, wanted in parents.items()):
            rows_of.setdefault(row["name"], []).append(row)
    found = []
    for value, its_rows in rows_of.items():
        tiers = [tier for row in its_rows if (tier := tier_of(row, typed, keys)) is not None]
        if tiers:
            place, title, about = min(_best_first(row, keys) for row in its_rows)
            tier = -1 if typed and text.lstrip() in (value, title[1]) else min(tiers)
            found.append((tier, place, fold(value), value, title[1] or None, about[1] or None))
    return [entry[3:] for entry in sorted(found)]


def _best_first(row, keys):
    title, about = (text_of(row, keys.get(key)) for key in ("title", "description"))
    rank = (row.get("score") is None, -(row.get("score") or 0))
    name = fold(title or row["name"]) if keys.get("order_by") == "title" else ""
    return (rank, name), (not title, title), (not about, about)


def assert_agrees(answer, matches, has_close_matches, case=None):
    """`matches` are an oracle's. Close matches may follow fewer than ten of them."""
    width = len(matches[0]) if matches else 1
    found = [item[:width] for item in answer.items]
    if has_close_matches and len(matches) < 10:
        assert found[: len(matches)] == matches, case
        assert answer.total == len(set(answer.values)) == len(found), case
    else:
        assert found == matches[:100], case
        assert answer.has_more == (len(matches) > 100), case
