"""A regular expression for the folded names that may differ from a text only in spaces and marks.

Python, PostgreSQL and MySQL read it alike. It may fit more names, since a name rule then decides.
"""

from mcp_typeahead.search.text.words import letters_alike, word_characters

_MOST_LETTERS = 40  # the start of a longer text is rare enough
_SURELY_LETTERS = "a-z0-9α-ωа-я\u4e00-\u9fff"


def loose_pattern(folded: str) -> str | None:
    """None for a text without letters or digits. Those need no escaping."""
    letters = [letters_alike(each) for each in word_characters(folded)]
    if not letters:
        return None
    taken = letters[:_MOST_LETTERS]
    # A gap holds no letter of the text, so there is only one way to match, and no backtracking.
    others = sorted(each for each in set("".join(taken)) if not each.isascii())
    gap = f"[^{_SURELY_LETTERS}{''.join(others)}]*"
    pattern = "^" + "".join(f"{gap}[{alike}]" for alike in taken)
    return f"{pattern}{gap}$" if len(letters) == len(taken) else pattern
