"""Follows a page of the manual. A block below `NAME`: is that file; a console block is run."""

import os
import re
import subprocess
from dataclasses import dataclass

from .programs import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("providers/*/README.md")]
_BLOCK = re.compile(r"(?:`([^`\n]+)`:\n\n)?^```(\w*)\n((?s:.*?))^```$", re.MULTILINE)


@dataclass
class Block:
    title: str
    language: str
    text: str


def blocks(page):
    return [Block(*found) for found in _BLOCK.findall(page.read_text())]


def installs(page):
    return any("$ pip install" in block.text for block in blocks(page))


def runs_commands(page):
    return any(block.language == "console" for block in blocks(page))


def save(block, folder):
    (folder / block.title).parent.mkdir(parents=True, exist_ok=True)
    (folder / block.title).write_text(block.text)


def follow(page, folder, bin_folder):
    """Each line shown below a command must be printed, in that order. `…` stands for any text."""
    environment = {
        **os.environ,
        "PATH": f"{bin_folder}{os.pathsep}{os.environ['PATH']}",
        "PYTHONUNBUFFERED": "1",
        "XDG_CONFIG_HOME": str(folder / ".config"),  # where `install` writes
        "CLAUDE_CONFIG_DIR": str(folder),
    }
    for block in blocks(page):
        if block.title:
            save(block, folder)
        elif block.language == "console":
            for step in re.split(r"^\$ ", block.text, flags=re.MULTILINE)[1:]:
                command, *shown = step.splitlines()
                done = subprocess.run(
                    command,
                    shell=True,
                    cwd=folder,
                    env=environment,
                    text=True,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                )
                assert done.returncode == any(": error: " in line for line in shown), (
                    command,
                    done.stdout,
                )
                printed = iter(done.stdout.splitlines())
                for line in filter(None, shown):
                    pattern = ".*".join(map(re.escape, line.split("…")))
                    assert any(re.fullmatch(pattern, each) for each in printed), (
                        command,
                        line,
                        done.stdout,
                    )
