"""One matcher for each mode. It says which keys a row gets, and how typed text finds them."""

from mcp_typeahead.matching.tiers import Match

from .base import Matcher
from .contains import ContainsMatcher
from .prefix import PrefixMatcher
from .smart import SmartMatcher
from .words import WordsMatcher

MATCHERS: dict[Match, type[Matcher]] = {
    Match.PREFIX: PrefixMatcher,
    Match.WORDS: WordsMatcher,
    Match.CONTAINS: ContainsMatcher,
    Match.SMART: SmartMatcher,
}
