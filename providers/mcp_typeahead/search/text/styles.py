"""Ways of writing a name that call for rules of their own, once many names of a list share them."""

import re
from collections.abc import Sequence
from enum import StrEnum


class Style(StrEnum):
    IDENTIFIER = "identifier"  # `LocId`, `loc_id`
    CODE = "code"  # `MIT`, `Apache-2.0`


_SIGN_OF = {
    Style.IDENTIFIER: re.compile("[a-z][A-Z]|_"),
    Style.CODE: re.compile("[A-Z]{2}|[A-Za-z][-.]?[0-9]"),
}


def have_style(style: Style, names: Sequence[str]) -> list[object]:
    search = _SIGN_OF[style].search
    return [" " not in name and search(name) for name in names]
