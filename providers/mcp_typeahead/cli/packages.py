"""`packages` and `new-package`."""

import re
from pathlib import Path
from string import Template
from typing import Annotated

import typer

from mcp_typeahead.config.packages import installed_packages
from mcp_typeahead.errors import RequestError
from mcp_typeahead.printing import say, table

_SKELETON = Path(__file__).with_name("new_package")


def packages() -> None:
    """List the installed provider packages."""
    rows = [(p.name, f"{p.distribution} {p.version}", p.summary) for p in installed_packages()]
    none = "No provider package is installed. `typeahead new-package NAME` starts one."
    say(*table(rows) or [none])


def new_package(name: Annotated[str, typer.Argument(metavar="NAME")]) -> None:
    """Start a provider package, in the folder typeahead-NAME."""
    short = re.sub("^typeahead[-_]", "", name.lower()).replace("-", "_")
    if not re.fullmatch("[a-z]([a-z0-9_]*[a-z0-9])?", short):
        raise RequestError("a package's name is letters, digits and hyphens, such as `paint`")
    distribution = f"typeahead-{short.replace('_', '-')}"
    names = {"name": short, "module": f"typeahead_{short}", "distribution": distribution}
    folder = Path(distribution)
    if folder.exists():
        raise RequestError(f"{folder} exists, and is left as it is; choose another name")
    for template in _SKELETON.rglob("*.template"):
        place = template.relative_to(_SKELETON).with_suffix("")
        file = folder / str(place).replace("MODULE", names["module"])
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(Template(template.read_text("utf-8")).substitute(names), "utf-8")
    say(f"Wrote {folder}. Next:", f"  pip install -e ./{folder} pytest", f"  pytest {folder}")
