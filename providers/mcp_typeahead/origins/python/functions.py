"""Finds the function that `module:function` names, and describes its failures."""

import hashlib
import importlib
import sys
import traceback
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from mcp_typeahead.errors import SourceFailure, remedy


def find_function(name: str, folder: Path) -> Callable[..., Any]:
    module_name, _, function_name = (part.strip() for part in name.partition(":"))
    module_name = module_name.removesuffix(".py")
    if not all(part.isidentifier() for part in [*module_name.split("."), function_name]):
        raise SourceFailure(f'"{name}" names no function; write it as module:function')
    try:
        module = _import(module_name, folder)
    except ModuleNotFoundError as error:
        missing = str(error.name).rpartition("_folder.")[2]
        raise SourceFailure(
            f'no module "{missing}"; put it beside the YAML file, or install it'
        ) from None
    except (Exception, SystemExit) as error:  # noqa: BLE001 (an import runs the user's code)
        raise user_code_failure(f"importing {module_name}", error) from None
    function = getattr(module, function_name, None)
    if not callable(function):
        known = [key for key, thing in vars(module).items() if callable(thing) and key[0] != "_"]
        problem = f'{module_name} has no function "{function_name}"'
        raise SourceFailure(f"{problem}; {remedy(function_name, known)}")
    return function  # type: ignore[no-any-return]


def user_code_failure(what: str, error: BaseException) -> SourceFailure:
    """The exception's own text may quote a row or what was typed, so it is only detail."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{Path(frame.filename).name}:{frame.lineno}"
    return SourceFailure(f"{what} raised {type(error).__name__} at {place}", detail=str(error))


def _import(name: str, folder: Path) -> ModuleType:
    top = name.partition(".")[0]
    importlib.invalidate_caches()
    beside = PathFinder.find_spec(top, [str(folder)])
    is_beside = beside and (beside.origin or name != top)  # not just a folder of that name
    if not is_beside or (beside and getattr(sys.modules.get(top), "__file__", "") == beside.origin):
        return importlib.import_module(name)
    # Under a package that stands for the folder, two folders can each have a `handlers.py`,
    # and a `calendar.py` does not replace Python's own.
    package = f"_typeahead_{hashlib.sha256(bytes(folder)).hexdigest()[:12]}_folder"
    if package not in sys.modules:
        spec = ModuleSpec(package, None, is_package=True)
        spec.submodule_search_locations = [str(folder)]
        sys.modules[package] = module_from_spec(spec)
        sys.path.append(str(folder))  # for the module's own `import neighbour`
    return importlib.import_module(f"{package}.{name}")
