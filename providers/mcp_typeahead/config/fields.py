"""The building blocks of the model: strict mappings, short forms and durations."""

import ast
import inspect
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated, Any, ClassVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    WithJsonSchema,
    model_validator,
)

_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION = r"^(\d{1,6}(?:\.\d+)?) ?(ms|s|m|h|d)$"


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    # The key that plain text stands for: `city: town` is short for `city: {source: town}`.
    short_for: ClassVar[str | None] = None

    @model_validator(mode="before")
    @classmethod
    def _expand_short_form(cls, data: Any) -> Any:
        if data is None:
            return {}
        return {cls.short_for: data} if cls.short_for and isinstance(data, str) else data

    @classmethod
    def __get_pydantic_json_schema__(cls, core: Any, handler: GetJsonSchemaHandler) -> Any:
        schema = handler(core)
        definition = handler.resolve_ref_schema(schema)
        # Pydantic could read the docstrings itself, but would do so on every start.
        for name, description in _docstrings_of_fields(cls):
            definition["properties"][cls.model_fields[name].alias or name]["description"] = (
                description
            )
        definition["type"] = ["object", "null"]
        if cls.short_for:
            definition["type"].append("string")
        return schema


def _docstrings_of_fields(model: type[Spec]) -> Iterator[tuple[str, str]]:
    for each in reversed(model.__mro__):
        if issubclass(each, Spec):
            [written] = ast.parse(inspect.getsource(each)).body
            assert isinstance(written, ast.ClassDef)
            for pair in pairwise(written.body):
                match pair:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        yield name, inspect.cleandoc(text)


def seconds(duration: Any) -> float:
    if duration in ("0", "off", "false"):
        return 0
    found = re.match(_DURATION, duration.strip().lower()) if isinstance(duration, str) else None
    if not found:
        raise ValueError("is not a duration; write a number and a unit, such as 250ms, 5s or 10m")
    return float(found[1]) * _SECONDS_IN[found[2]]


def _listed(data: Any) -> Any:
    return [data] if isinstance(data, str) else data


_DURATION_SCHEMA = {"type": "string", "pattern": _DURATION}
Duration = Annotated[float, BeforeValidator(seconds), Field(gt=0), WithJsonSchema(_DURATION_SCHEMA)]
DurationOrOff = Annotated[
    float,
    BeforeValidator(seconds),
    WithJsonSchema({"anyOf": [_DURATION_SCHEMA, {"enum": ["off", False, 0]}]}),
]
Names = Annotated[list[str], BeforeValidator(_listed, json_schema_input_type=list[str] | str)]
