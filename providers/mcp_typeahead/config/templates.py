"""Jinja, sandboxed. Arguments are data to a template and are never evaluated."""

from functools import lru_cache

from jinja2 import Template, TemplateSyntaxError, meta, nodes, pass_context
from jinja2.sandbox import ImmutableSandboxedEnvironment


@pass_context
def _as_written(_: object, value: object) -> object:
    if isinstance(value, list):
        return ", ".join(str(item) for item in value if item is not None)
    return "" if value is None else value


# Jinja would work out constants such as 9**9**9 while it compiles. Its optimizer does that, and so
# does its output, unless `finalize` needs the context.
_ENVIRONMENT = ImmutableSandboxedEnvironment(
    trim_blocks=True,
    lstrip_blocks=True,
    optimized=False,
    finalize=_as_written,
)
_FILLING_IN = (
    *(nodes.Output, nodes.TemplateData, nodes.Name, nodes.Const, nodes.Getattr, nodes.Getitem),
    *(nodes.If, nodes.CondExpr, nodes.And, nodes.Or, nodes.Not, nodes.Compare, nodes.Operand),
)
_CHEAP_FILTERS_AND_TESTS = {"default", "d", "upper", "lower", "length", "defined", "none"}


@lru_cache(maxsize=1024)
def compiled(template: str) -> Template:
    """Evaluates no part of the template."""
    try:
        return _ENVIRONMENT.from_string(_parsed(template))
    except ValueError:
        raise TemplateSyntaxError("a number has too many digits", 1) from None


def names_in(template: str) -> set[str]:
    tracker = meta.TrackingCodeGenerator(_ENVIRONMENT)
    tracker.optimizer = None  # which `find_undeclared_variables` would leave on
    tracker.visit(_parsed(template))
    return tracker.undeclared_identifiers


@lru_cache(maxsize=1024)
def only_fills_in(template: str) -> bool:
    """Whether rendering takes no longer than reading the template and its values."""
    return all(
        node.name in _CHEAP_FILTERS_AND_TESTS
        if isinstance(node, nodes.Filter | nodes.Test)
        else isinstance(node, _FILLING_IN)
        for node in _parsed(template).find_all(nodes.Node)
    )


def _parsed(template: str) -> nodes.Template:
    tree = _ENVIRONMENT.parse(template)
    # The compiler also works out the X of {% autoescape X %}, but not (context, X)[1].
    for block in tree.find_all(nodes.EvalContextModifier):
        for option in block.options:
            if not isinstance(option.value, nodes.Const):
                pair = nodes.Tuple([nodes.ContextReference(), option.value], "load")
                option.value = nodes.Getitem(pair, nodes.Const(1), "load")
    tree.set_environment(_ENVIRONMENT)
    return tree


@lru_cache(maxsize=1024)
def fields_in(template: str) -> frozenset[tuple[str, str]]:
    """Each `name.field` and `name["field"]`, unless it is called or the template sets that name."""
    tree = _ENVIRONMENT.parse(template)
    called = {id(call.node) for call in tree.find_all(nodes.Call)}
    reads = [(r.node, r.attr) for r in tree.find_all(nodes.Getattr) if id(r) not in called]
    reads += [(r.node, getattr(r.arg, "value", 0)) for r in tree.find_all(nodes.Getitem)]
    own = {name.name for name in tree.find_all(nodes.Name) if name.ctx != "load"}
    return frozenset(
        (holder.name, field)
        for holder, field in reads
        if isinstance(holder, nodes.Name) and holder.name not in own and isinstance(field, str)
    )
