"""The fold and the words of many texts at once. One call on all of them is ten times as quick."""

from collections.abc import Callable, Collection, Sequence

from .fold import fold
from .words import keys_of_token, natural_order, spaced, with_length, words_in_spaced


def each_of(texts: Sequence[str], change: Callable[[str], str]) -> list[str]:
    """The texts hold no NUL, and `change` keeps it."""
    return change("\0".join(texts)).split("\0") if texts else []


def squeezed_each(folded: Sequence[str]) -> list[str]:
    return each_of(folded, lambda text: spaced(text).replace(" ", ""))


def words_of_each(folded: Sequence[str]) -> list[list[str]]:
    return [t.split() if t.isascii() else words_in_spaced(t) for t in each_of(folded, spaced)]


def keys_of_tokens(tokens: list[str]) -> list[Collection[str]]:
    """Most are one plain word, which is its only key."""
    return [
        (folded,)
        if folded.isascii() and folded.isalpha() and (token.istitle() or token.islower())
        else keys_of_token(token)
        for token, folded in zip(tokens, each_of(tokens, fold), strict=True)
    ]


def natural_orders(texts: Sequence[str]) -> list[str]:
    if (digits := "".join(texts)).isascii() and digits.isdigit() and all(texts):
        return list(map(with_length, texts))
    return each_of(texts, natural_order)
