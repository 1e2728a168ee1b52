"""What a refusal offers for a path with the right name in the wrong place."""

import re

import pytest

from mcp_typeahead import Caller, Completer, RequestError

PATHS = ["src/main.py", "src/util/text.py", "old/text.py", "Onboarding.md"]
PROMPT = "prompts: {p: {arguments: {a: {source: s, strict: true}}, template: x}}"


async def offers(file, text, **claims):
    async with Completer.from_file(file) as completer:
        with pytest.raises(RequestError) as refused:
            await completer.resolve("p", {"a": text}, caller=Caller(claims=claims))
    return re.findall(r'- "(.*?)"', str(refused.value))


async def test_a_folder_offers_namesakes_but_none_hidden_or_outside(write, tmp_path):
    root = tmp_path / "root"
    for path in [*PATHS, ".git/text.py", "../out/text.py"]:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).touch()
    (root / "src/out").symlink_to(tmp_path / "out")
    (root / "src/git").symlink_to(root / ".git")
    (root / "src/loop").symlink_to(root)
    (root / "text.py").symlink_to(tmp_path / "out/text.py")
    file = write(f"sources: {{s: {{folder: root, timeout: 5s}}}}\n{PROMPT}")
    for text in ("src/text.py", "./src/TEXT.py", str(root / "src/text.py"), "scr/util/text.py"):
        assert await offers(file, text) == ["src/util/text.py", "old/text.py"]
    assert await offers(file, str(root / "onboarding.md")) == ["Onboarding.md"]
    assert await offers(file, str(root / "onbaording.md")) == ["Onboarding.md"]


async def test_levels_offer_namesakes_of_the_callers_tenant(write):
    rows = [{"value": path, "tenant": "a"} for path in PATHS]
    rows.append({"value": "src/secret/text.py", "tenant": "b"})
    source = f"values: {rows}, levels: /, depends_on: {{claim_t: tenant}}"
    file = write(f"sources: {{s: {{{source}}}}}\n{PROMPT}")
    assert await offers(file, "src/text.py", t="a") == ["src/util/text.py", "old/text.py"]
    assert await offers(file, "/home/onboarding.md", t="a") == ["Onboarding.md"]
    assert await offers(file, "src/text.py", t="b") == ["src/secret/text.py"]
