"""Names that stand in a longer text: as its words, or as the initials of a run of them."""

from collections.abc import Callable, Sequence

from .scorer import SMALL_WORDS

_SHORTEST_WORD = 3
_LONGEST_RUN = 5
_LEAST_SHARE_OF_NAME = 0.55


def held_terms(typed: Sequence[str]) -> dict[str, set[int]]:
    """Each with the places of the typed terms that it stands for."""
    held: dict[str, set[int]] = {}
    large = [at for at, term in enumerate(typed) if term not in SMALL_WORDS]
    for start in range(len(large)):
        for end in range(start + _SHORTEST_WORD, min(start + _LONGEST_RUN, len(large)) + 1):
            run = large[start:end]
            if all(typed[at].isalpha() and typed[at][1:] for at in run):
                held["".join(typed[at][0] for at in run)] = set(run)
    for at, term in enumerate(typed):
        held.setdefault(term, set()).add(at)
        if term.endswith("v") and "".join(typed[at + 1 : at + 2]).isdigit() and term[1:]:
            held.setdefault(term[:-1], set()).add(at)  # a version, as in `GPLv3`
    return held


def held_score(
    typed: Sequence[str],
    held: dict[str, set[int]],
    name: Sequence[str],
    weight_of: Callable[[str], float],
    is_code: bool,
) -> float:
    """Most of the name must be there. Extra words only decide between such names."""
    found = [term for term in name if term in held]
    words = [term for term in found if not term.isdigit() and term not in SMALL_WORDS]
    if sum(map(len, words)) < _SHORTEST_WORD:
        return 0
    of_name = sum(map(weight_of, found)) / sum(map(weight_of, name))
    if is_code:  # people leave out its version, but hardly its first part
        is_there = name[0] in held or of_name >= _LEAST_SHARE_OF_NAME
    else:  # one ordinary word is often there by chance
        is_there = len(found) > 1 and of_name >= _LEAST_SHARE_OF_NAME
    if not is_there:
        return 0
    of_text = len(set[int]().union(*(held[term] for term in found))) / len(typed)
    return (0.38 if is_code else 0.25) + 0.25 * of_name + 0.25 * of_text
