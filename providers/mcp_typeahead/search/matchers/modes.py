"""For each mode: which keys a row gets, and how typed text finds them."""

from mcp_typeahead.search.text.tiers import Match

from .base import Keys, Matcher
from .literal import InnerKeys, LiteralMatcher
from .smart import SmartMatcher
from .smart_keys import SmartKeys

MATCHERS: dict[Match, tuple[type[Keys], type[Matcher]]] = {
    Match.PREFIX: (Keys, LiteralMatcher),
    Match.WORDS: (InnerKeys, LiteralMatcher),
    Match.CONTAINS: (InnerKeys, LiteralMatcher),
    Match.SMART: (SmartKeys, SmartMatcher),
}
