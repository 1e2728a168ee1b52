"""Asks the user to pick a candidate.

Before 2026 we ask during the call. From then on we end the call with a question, and the client
calls again with the answer. Earlier answers travel in `requestState`, around any state of the host.
That state needs no signature, since a pick is checked like any other value.
"""

import asyncio
import hashlib
import json
from contextlib import suppress
from typing import Any

from mcp_typeahead.completion.refusal import Problem, shortened
from mcp_typeahead.search.answer import shown_form
from mcp_typeahead.server.client import Client
from mcp_typeahead.server.wire import Json

SECONDS_TO_PICK = 600
_PREFIX = "typeahead-"  # of our questions' keys, and of our state
_FIRST_WITH_FORMS = "2025-06-18"
_FIRST_WITH_TITLED_CHOICES = "2025-11-25"


class InputRequired(Exception):  # noqa: N818
    def __init__(self, result: Json) -> None:
        self.result = result


class Picks:
    def __init__(self, client: Client, state: object, responses: object) -> None:
        self._client = client
        self._answers: dict[str, Any] = {}  # by question; anything but text means declined
        if isinstance(state, str) and state.startswith(_PREFIX):
            with suppress(ValueError, TypeError, RecursionError):
                answers, state = json.loads(state.removeprefix(_PREFIX))
                self._answers = dict(answers)
        if isinstance(responses, dict):
            self._answers |= {k: _picked(r) for k, r in responses.items() if k.startswith(_PREFIX)}
            responses = {k: r for k, r in responses.items() if not k.startswith(_PREFIX)}
        self.for_host = {"requestState": state, "inputResponses": responses or None}

    async def pick(self, problem: Problem, tool: str) -> str | None:
        """None if the user cannot be asked, or declines. Raises `InputRequired`."""
        about = json.dumps([problem.argument, problem.text]).encode()
        key = _PREFIX + hashlib.sha256(about).hexdigest()[:16]
        client = self._client
        can_ask = client.shows_forms and client.revision >= _FIRST_WITH_FORMS
        if key not in self._answers and can_ask and problem.near:
            question = _question(problem, tool, client.revision)
            if client.is_modern:
                request = {"method": "elicitation/create", "params": question}
                asking = {"resultType": "input_required", "inputRequests": {key: request}}
                raise InputRequired(self.carried_in(asking))
            with suppress(TimeoutError):
                answer = await asyncio.wait_for(client.elicit(question), SECONDS_TO_PICK)
                self._answers[key] = _picked(answer)
        picked = self._answers.get(key)
        return picked if isinstance(picked, str) and picked.strip() else None

    def carried_in(self, result: Json) -> Json:
        """Adds the picks so far to a result that asks for input, so that the retry has them."""
        if result.get("resultType") != "input_required" or not self._answers:
            return result
        state = json.dumps([self._answers, result.get("requestState")])
        return {**result, "requestState": _PREFIX + state}


def _question(problem: Problem, tool: str, revision: str) -> Json:
    titles = {
        item.value: shortened(
            ": ".join(filter(None, [shown_form(item.value, item.title), item.description]))
        )
        for item in problem.near
    }
    choices: Json = {"enum": list(titles), "enumNames": list(titles.values())}
    mode = {}
    if revision >= _FIRST_WITH_TITLED_CHOICES:
        choices = {"oneOf": [{"const": value, "title": title} for value, title in titles.items()]}
        mode = {"mode": "form"}
    field = {problem.argument: {"type": "string", **choices}}
    schema = {"type": "object", "properties": field, "required": [problem.argument]}
    message = f'To run {tool}, pick the {problem.argument} that "{shortened(problem.text)}" means.'
    return {**mode, "message": message, "requestedSchema": schema}


def _picked(answer: object) -> str | None:
    match answer:
        case {"action": "accept", "content": dict(content)} if len(content) == 1:
            [value] = content.values()
            return str(value) if type(value) in (str, int) else None
    return None
