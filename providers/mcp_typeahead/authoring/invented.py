"""A value that no origin has, to learn what `get` says about a row that is not there."""

import re


def invented_like(value: str) -> str:
    """Of the same form, or the origin might turn it down without looking for it."""
    if value.isdecimal():
        return "2147480913"
    if re.fullmatch(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}", value):
        return "7f3a9c1e-5b2d-4e8f-9a60-c4d1e7b3f052"
    return "7f3a9c1e5b2d4e8f9a60c4d1e7b3f052a8c6e194"
