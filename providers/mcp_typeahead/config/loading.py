"""Loads a file: reads its parts, then defines each entry in turn, packages included."""

import os
from collections.abc import Collection
from pathlib import Path

from mcp_typeahead.completion.graph import TOOL_PREFIX, is_pattern
from mcp_typeahead.completion.session_settings import SessionSettings
from mcp_typeahead.errors import remedy

from .definitions import Config, DatabaseDefinition, ToolDefinition
from .includes import IncludeReader, ParsedFile, add_once, merged_entries
from .mistakes import ConfigError, Location, Mistake
from .model import DatabaseSpec, PackageSpec, ToolSpec
from .packages import PROVIDER_FILE, installed_packages
from .ref_rules import DEFINERS
from .remote_rules import host_problems
from .scope import Entry, Scope
from .session_rules import session_problems
from .settings import Settings
from .source_rules import define_source
from .sql.urls import Address, MissingFileError, parse_place
from .tool_rules import as_rule, with_patterns


def load_config(file: Path) -> Config:
    """Mistakes are gathered in the result. Only a file that is not YAML raises `ConfigError`."""
    mistakes: list[Mistake] = []
    inputs: set[Path] = set()
    files = IncludeReader(os.environ, "set it", mistakes, inputs).read(file)
    config = Config(files[0].location, files[0].spec.server, mistakes=mistakes, inputs=inputs)
    scope = Scope(mistakes)
    _refuse(files[1:], "server", "an included file", scope)
    _refuse(files[1:], "host", "an included file", scope)
    config.host = files[0].spec.host
    if config.host:
        for keys, problem in host_problems(config.host):
            scope.report(config.location.at("host", *keys), problem)
    _define_databases(files, scope, config)
    own_tools = {entry.name for parsed in files for entry in parsed.entries("tools")}
    for entry in merged_entries(files, "packages", mistakes):
        if not _load_package(entry, scope, config, own_tools):
            scope.unloaded_prefixes.append(f"{entry.name}.")
    _define_sources(files, scope, config)
    _define_refs(files, scope, config)
    return config


def _define_databases(files: list[ParsedFile], scope: Scope, config: Config) -> None:
    for entry in merged_entries(files, "databases", scope.mistakes):
        scope.databases[entry.name] = database = _define_database(entry, scope, config)
        if database:
            config.databases[database.name] = database


def _define_database(
    entry: Entry[DatabaseSpec], scope: Scope, config: Config
) -> DatabaseDefinition | None:
    spec, location = entry.spec, entry.location
    if spec is None or entry.lost("url", "password", "session"):
        return None
    password = spec.password.get_secret_value() if spec.password else None
    try:
        place = parse_place(spec.url.get_secret_value(), location.folder, password)
    except ValueError as error:
        if isinstance(error, MissingFileError):
            config.inputs.add(error.file)  # a refused edit is tried again when the file is back
        scope.report(location.at("url"), f'database "{entry.name}": {error}')
        return None
    settings = tuple((name.lower(), text) for name, text in spec.session.items())
    address = Address(place, spec.pool_size, spec.pgbouncer, SessionSettings(settings))
    if problems := list(session_problems(spec.session, address.dialect)):
        for keys, problem in problems:
            scope.report(location.at("session", *keys), problem)
        return None
    return DatabaseDefinition(scope.prefix + entry.name, address, location)


def _define_sources(files: list[ParsedFile], scope: Scope, config: Config) -> None:
    for entry in merged_entries(files, "sources", scope.mistakes):
        if entry.name in scope.sources:
            scope.report(
                entry.location, f'a package has the source "{entry.name}"; rename this one'
            )
        scope.sources[entry.name] = source = define_source(entry, scope)
        if source:
            config.sources[source.name] = source
            if source.spec.file:
                config.inputs.add(source.location.locate(source.spec.file))


def _define_refs(
    files: list[ParsedFile], scope: Scope, config: Config, only: Collection[str] | None = None
) -> None:
    for section, define in DEFINERS.items():
        entries = merged_entries(files, section, scope.mistakes)
        for entry in entries:
            is_wanted = only is None or not _names_of(entry).isdisjoint(only)
            if not (is_wanted and entry.spec):
                continue
            spec = entry.spec
            if isinstance(spec, ToolSpec):
                if is_pattern(entry.name) and spec.has_content:
                    problem = "a pattern is for a host's tools; remove `query` and `template`"
                    scope.report(entry.location, problem)
                if not (scope.prefix and spec.has_content):
                    config.tool_rules.append(as_rule(entry, scope.prefix[:-1] or None))
                spec = with_patterns(entry, entries)
            definition = define(spec, entry, scope)
            if isinstance(definition, ToolDefinition) and definition.ref.by_pattern:
                config.tools[entry.name] = definition  # a file and its packages may each have "*"
            elif definition:
                add_once(getattr(config, section), definition.ref.name, definition, scope.mistakes)


def _names_of(entry: Entry[object]) -> set[str]:
    """A resource can be exposed by its URI or its name, and a tool also as `tool:NAME`."""
    if isinstance(entry.spec, ToolSpec):
        return {entry.name, TOOL_PREFIX + entry.name}
    return {entry.name, getattr(entry.spec, "name", None) or entry.name}


def _load_package(
    entry: Entry[PackageSpec], host: Scope, config: Config, own_tools: set[str]
) -> bool:
    spec, location = entry.spec, entry.location
    if spec is None:
        return False
    file = _provider_file(entry.name, location, host)
    if file is None:
        return False
    scope = Scope(host.mistakes, prefix=f"{entry.name}.")
    for theirs, ours in spec.databases.items():
        scope.databases[theirs] = host.database(ours, location.at("databases", theirs))
    how_to_set = f"add it under `with:` at {location}"
    reader = IncludeReader(spec.with_, how_to_set, host.mistakes, config.inputs, spec.databases)
    try:
        files = reader.read(file)
    except ConfigError as error:
        host.mistakes += error.mistakes
        return False
    scope.settings = Settings(spec.with_, location.at("with"), reader.names_read)
    config.package_settings.append(scope.settings)
    for key in ("server", "host", "packages"):
        _refuse(files, key, "a package", scope)
    _define_databases(files, scope, config)
    _define_sources(files, scope, config)
    host.sources |= {scope.prefix + name: source for name, source in scope.sources.items()}

    refs = (ref for parsed in files for key in DEFINERS for ref in parsed.entries(key))
    offered = sorted(name for ref in refs for name in _names_of(ref))
    for name in set(spec.expose) - set(offered):
        problem = f'the package has no prompt, resource or tool "{name}"; {remedy(name, offered)}'
        host.report(location.at("expose"), problem)
    # A guard adds nothing to what is served, so it needs no `expose`.
    tools = (tool for parsed in files for tool in parsed.entries("tools"))
    guards = {
        tool.name
        for tool in tools
        if tool.spec and not tool.spec.has_content
        if is_pattern(tool.name) or tool.name not in own_tools
        if _names_of(tool).isdisjoint(spec.expose)
    }
    config.package_guards |= dict.fromkeys(guards - own_tools, entry.name)
    _define_refs(files, scope, config, only=[*spec.expose, *(TOOL_PREFIX + g for g in guards)])
    return True


def _provider_file(name: str, location: Location, scope: Scope) -> Path | None:
    installed = installed_packages()
    found = [package for package in installed if package.name == name]
    file = found[0].provider_file() if len(found) == 1 else None
    if file:
        return file
    if not found:
        others = f", or {remedy(name, [p.name for p in installed])}" if installed else ""
        problem = f"is not installed; install it beside mcp-typeahead{others}"
    elif len(found) > 1:
        problem = f"comes from {' and '.join(p.distribution for p in found)}; uninstall one"
    else:
        problem = f"has no {PROVIDER_FILE} in {found[0].module}; its wheel must include that file"
    scope.report(location, f'package "{name}" {problem}')
    return None


def _refuse(files: list[ParsedFile], key: str, holder: str, scope: Scope) -> None:
    for parsed in files:
        if key in parsed.spec.model_fields_set:
            scope.report(
                parsed.location.at(key), f'{holder} cannot hold "{key}"; move it to the main file'
            )
