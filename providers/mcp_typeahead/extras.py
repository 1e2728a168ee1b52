"""Features whose libraries are not in the base install."""

from importlib import import_module


class MissingExtraError(Exception):
    pass


def require_extra(extra: str, module: str, purpose: str) -> None:
    try:
        import_module(module)
    except ImportError:
        how = f'install mcp-typeahead again with it, as in `pip install "PATH[{extra}]"`'
        raise MissingExtraError(f'{purpose} needs the extra "{extra}"; {how}') from None
