"""What we read of the requests that we check. All else in them is the host's business."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field


class Params(BaseModel):
    model_config = ConfigDict(defer_build=True)


class PromptRef(Params):
    type: Literal["ref/prompt"] = "ref/prompt"
    name: str


class TemplateRef(Params):
    type: Literal["ref/resource"] = "ref/resource"
    uri: str


class Typing(Params):
    name: str
    value: str


class OtherArguments(Params):
    arguments: dict[str, str] | None = None


class Completion(Params):
    ref: TemplateRef | PromptRef
    argument: Typing
    context: OtherArguments | None = None


class PromptRequest(Params):
    name: str
    arguments: dict[str, str] | None = None


class ResourceRequest(Params):
    uri: str


class ToolCall(Params):
    name: str
    arguments: Any = None  # bad ones are reported in a result, which a model can read
    task: Any = None
    request_state: Any = Field(default=None, alias="requestState")
    input_responses: Any = Field(default=None, alias="inputResponses")
