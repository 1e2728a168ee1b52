"""Finds installed provider packages, without running any of their code."""

from dataclasses import dataclass
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

ENTRY_POINT_GROUP = "mcp_typeahead.providers"
PROVIDER_FILE = "provider.yaml"


@dataclass(frozen=True)
class InstalledPackage:
    name: str
    module: str
    distribution: str
    version: str
    summary: str

    def provider_file(self) -> Path | None:
        top, *below = self.module.split(".")
        spec = find_spec(top)  # asking for a dotted name would import its parents
        folders = (spec and spec.submodule_search_locations) or []
        files = (Path(folder, *below, PROVIDER_FILE) for folder in folders)
        return next((file for file in files if file.is_file()), None)


def installed_packages() -> list[InstalledPackage]:
    found = set()
    for point in entry_points(group=ENTRY_POINT_GROUP):
        if dist := point.dist:
            summary = dist.metadata["Summary"] or ""
            found.add(InstalledPackage(point.name, point.module, dist.name, dist.version, summary))
    return sorted(found, key=lambda package: (package.name, package.distribution))
