"""Writes a number as an Excel format shows it: `00000`, `"SKU-"000`, `#,##0.00 €`, `0%`."""

import re
from decimal import ROUND_HALF_UP, Decimal

# The formats that a workbook uses by number, without spelling them out.
BUILT_IN = {"1": "0", "2": "0.00", "3": "#,##0", "4": "#,##0.00", "9": "0%", "10": "0.00%"}
BUILT_IN |= dict.fromkeys(["37", "38"], "#,##0;(#,##0)")
BUILT_IN |= dict.fromkeys(["39", "40"], "#,##0.00;(#,##0.00)")
_TOKEN = re.compile(r'"[^"]*"|\[[^]]*]|[\\_*].|(?i:general)|.')
_DIGITS = ("0", "#", "?")
# Exponents, fractions, conditions, and numbers shown in thousands.
_UNKNOWN = re.compile(r"[Ee][-+]|\?/|\[[<>=]|[0#],(?![0#])")


def formatted(plain: str, code: str) -> str | None:
    """None for a format that is not understood."""
    if code.lower() == "general":
        return plain
    if _UNKNOWN.search(re.sub(r'"[^"]*"|\\.', " ", code)):
        return None
    number = Decimal(plain)
    sections: list[list[str]] = [[]]  # for positive numbers, negative ones, and zero
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    at = 1 if number < 0 else 2 if number == 0 else 0
    tokens = sections[at if at < len(sections) else 0]
    sign = "-" if number < 0 and len(sections) == 1 else ""
    point = tokens.index(".") if "." in tokens else len(tokens)
    before, after = tokens[:point], tokens[point:]
    places = sum(token in _DIGITS for token in after)
    scaled = abs(number) * 100 ** tokens.count("%")
    rounded = scaled.scaleb(places).to_integral_value(ROUND_HALF_UP).scaleb(-places)
    whole, _, decimals = format(rounded, f"{',' if ',' in before else ''}.{places}f").partition(".")
    left = _filled(before[::-1], whole.lstrip("0")[::-1])[::-1]
    right = _filled(after, decimals.rstrip("0"))
    text = "".join(_literal(token, plain.lstrip("-")) for token in left + right)
    return sign + text.strip()


def _filled(tokens: list[str], digits: str) -> list[str]:
    """Puts digits in their places, from the point outwards. The last place takes all the rest."""
    filled = list(tokens)
    places = [at for at, token in enumerate(tokens) if token in _DIGITS]
    for count, at in enumerate(places):
        taken = digits[count:][::-1] if at == places[-1] else digits[count : count + 1]
        filled[at] = f'"{taken or tokens[at].strip("#?")}"'
    return filled


def _literal(token: str, plain: str) -> str:
    if token.lower() in ("general", "@"):
        return plain
    if token.startswith("[$"):  # a currency and its locale
        return token[2:-1].partition("-")[0]
    if token[0] in "[_*,":  # a colour, padding, or the mark for thousands
        return ""
    return token[1:] if token[0] == "\\" else token.strip('"')
