import subprocess

import pytest

from support.programs import ROOT, lacking, program


@pytest.fixture(scope="module")
def node():
    command = program("node", "install Node 22, which conda-forge has")
    if int(subprocess.check_output([command, "-p", "parseInt(process.versions.node)"])) < 22:
        lacking("Node 22", "conda-forge has it")
    if not (ROOT / ".tools/has-interop").exists():
        lacking("other people's clients", "run `make interop`")
    return command
