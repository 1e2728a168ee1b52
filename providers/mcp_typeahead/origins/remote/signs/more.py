"""Signs that a list goes on: flags, pointers to a next page, and totals."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from .facts import Fact, words_in


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_MORE = _words("more next further additional continue continues remaining")
_CUT = _words("truncated limited capped clipped cut overflow exceeded omitted")
_LAST = _words("last final end eof exhausted done complete finished")
_ONWARD = _words("next continue continuation resume more")
_PLACE = _words("cursor token marker bookmark scroll")
_BACKWARD = _words("prev previous before back backward first start self current")
# `nextSyncToken`, `next_run_at`, `csrf_token` and `X-RateLimit-Remaining` are not about pages.
_OTHER_TOPICS = _words(
    "sync delta refresh update run retry poll reset billing payment due at date time timestamp "
    "access auth csrf xsrf session security api request requests trace consistency progress "
    "rate ratelimit quota usage credits cache attempt shards clusters facets aggregations"
)
_UNITS = _words("ms millis seconds secs minutes hours days bytes cents tokens points used")
_COUNTING = _words("total count found hits matches matched matching nb num number estimate")
_ROWS = _words(
    "result results item items record records row rows entry entries element elements data value "
    "values hits docs documents objects list nodes edges size of all available estimated "
    "approximate approx filtered overall grand full x odata pagination paging"
)
_IN_PROSE = re.compile(
    r"\b(\d+ more\b|more (\w+ )?(are |is )?available|next page|truncated)", re.IGNORECASE
)
_OF_TOTAL = re.compile(r"\b(page )?\d+ (?:[a-z]+ )?(?:out )?of (\d[\d,]{0,15})", re.IGNORECASE)


class Total(NamedTuple):
    name: str
    number: int
    counts_pages: bool = False


def sign_of_more(facts: Sequence[Fact], sent: Collection[str] = ()) -> str | None:
    """Its name. `sent` has the request's arguments, which a reply may repeat."""
    ends = [fact.path[:-1] for fact in facts if says_end(fact)]
    for fact in facts:
        if _says_more(fact):
            return fact.name
        # Many APIs give a cursor with their last page too, and say that it is the last.
        is_overruled = any(fact.path[: len(holder)] == holder for holder in ends)
        if not is_overruled and _points_on(fact, sent):
            return fact.name
    return None


def says_end(fact: Fact) -> bool:
    if fact.all_words & (_BACKWARD | _OTHER_TOPICS) or "no" in fact.words:
        return False
    if fact.words & {"more", "next"}:
        return fact.flag is False
    return "last" in fact.words and fact.flag is True


def prose_of_more(text: str) -> bool:
    return any(
        not text[: found.start()].lower().endswith(("no ", "not "))
        for found in _IN_PROSE.finditer(text)
    )


def totals_in_prose(text: str) -> Iterator[Total]:
    """As in "Showing 20 of 134"."""
    for page, number in _OF_TOTAL.findall(text):
        yield Total("… of N", int(number.replace(",", "")), counts_pages=bool(page))


def totals_in(facts: Sequence[Fact], rows: str | None) -> Iterator[Total]:
    """`rows` is their path, by which `user_count` counts `users`, and `star_count` does not."""
    nouns = words_in((rows or "").removesuffix(".*").rpartition(".")[2]) - _ROWS
    for fact in facts:
        words = fact.words
        if fact.number is None or fact.all_words & (_OTHER_TOPICS | _UNITS):
            continue
        if words & {"per", "limit", "current"}:
            continue
        if "pages" in words or ("page" in words and words & {"total", "last", "count", "max"}):
            yield Total(fact.name, fact.number, counts_pages=True)
        elif "page" not in words and _counts_rows(words, nouns):
            yield Total(fact.name, fact.number)


def _counts_rows(words: frozenset[str], nouns: frozenset[str]) -> bool:
    if not words & _COUNTING:
        return False
    others = words - _COUNTING - _ROWS
    if not others or any(noun.startswith(word[:-1]) for noun in nouns for word in others):
        return True
    if nouns and not words & _ROWS:
        return False  # it names something other than the rows
    # `total_users` and `X-WP-Total` count, but not `total_price`.
    return bool(words & (_ROWS | {"count"})) or any(word.endswith("s") for word in others)


def _says_more(fact: Fact) -> bool:
    words = fact.words
    if fact.all_words & (_BACKWARD | _OTHER_TOPICS | _UNITS):
        return False
    if words & (_MORE | _CUT):
        if words & {"no", "not"}:
            return fact.flag is False
        is_a_count = bool(fact.number) and not words & {"next", "continue"}
        return fact.flag is True or is_a_count
    is_a_flag = fact.flag is False or (fact.number == 0 and "is" in words)
    return bool(words & _LAST) and is_a_flag


def _points_on(fact: Fact, sent: Collection[str]) -> bool:
    words, all_words = fact.words, fact.all_words
    if not fact.is_set or fact.flag is not None or all_words & _UNITS:
        return False
    if "next" in words and words & {"page", "cursor", "link", "offset", "start"}:
        return not words & {"sync", "delta"}
    if all_words & _OTHER_TOPICS:
        return False
    if all_words & _ONWARD:
        return not words & {"prev", "previous"}
    if all_words & _BACKWARD or str(fact.value) in sent:
        return False
    if words & _PLACE:
        return not words & {"count", "type", "size"}
    if words == {"offset"}:
        return fact.number is None  # a number tells where this page began
    is_after = "after" in words and words <= {"after", "key", "id", "search", "starting", "page"}
    return is_after or {"last", "key"} <= all_words
