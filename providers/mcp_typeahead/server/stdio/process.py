"""Gives this process over to the client on its standard input and output."""

import asyncio
import gc
import sys
from collections.abc import Callable, Coroutine
from contextlib import closing, redirect_stdout
from typing import Any, TypeVar

from .pipes import Pipes

T = TypeVar("T")


def run_with_client(main: Callable[[Pipes], Coroutine[Any, Any, T]]) -> T:
    gc.freeze()  # or a full collection of all that was imported would stall a keystroke
    with closing(Pipes()) as pipes, redirect_stdout(sys.stderr):  # a user's module may print
        if sys.platform == "win32":
            return asyncio.run(main(pipes))
        import uvloop  # on HTTP, uvicorn makes the same choice

        return uvloop.run(main(pipes))
