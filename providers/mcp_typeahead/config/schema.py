"""The JSON Schema with which editors complete and check a file."""

from typing import Any

from .model import FileSpec

_VARIABLE = {"type": "string", "pattern": r"\$\{"}
_ABOUT = ("description", "default")


def json_schema() -> dict[str, Any]:
    schema = FileSpec.model_json_schema()
    for model in [schema, *schema["$defs"].values()]:
        for name, key in model.get("properties", {}).items():
            about = {field: key.pop(field) for field in _ABOUT if field in key}
            key.pop("title", None)
            # A flag, a number or a choice may also come from ${VAR}.
            takes_it = key == {"type": "string"} or key.get("type") == "object"
            model["properties"][name] = about | (key if takes_it else {"anyOf": [key, _VARIABLE]})
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
