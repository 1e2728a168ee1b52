"""The rule by which a draft is judged: what a person would type finds the row."""

from collections import defaultdict

import yaml

from mcp_typeahead import Completer

_SAMPLES = 8


async def assert_finds(file, source, rows, *, typed, codes=(), told_apart_by=()):
    """`rows` are read without the product, and the columns are named by the test.

    A cell of a `typed` column finds its row, and one of `codes` resolves to it. Rows that differ
    in `told_apart_by` have different titles.
    """
    draft = yaml.safe_load(file.read_text())
    spec = draft["sources"][source]
    free = {"source": source, "bind": dict.fromkeys(spec.get("depends_on", {}))}
    draft["prompts"] = {"judge": {"arguments": {"row": free}, "template": "{{ row }}"}}
    draft.pop("tools", None)
    if "file" not in spec:
        spec["timeout"] = "30s"
    (judged := file.with_name("judged.yaml")).write_text(yaml.safe_dump(draft))

    def value(row):
        return str(row[spec["value"]])

    async with Completer.from_file(judged) as completer:
        for column in [*typed, *codes]:
            for text, alike in _spread(_grouped(rows, [column])):
                answer = await completer.complete("judge", "row", text)
                found = {item.value for item in answer.items}
                wanted = set(map(value, alike))
                is_found = wanted <= found or (answer.has_more and wanted & found)
                assert is_found, f"{column}: {text!r} does not find {sorted(wanted)[:5]}"
                if column in codes:
                    assert await completer.resolve("judge", {"row": text}) == {
                        "row": value(alike[0])
                    }
        # Rows that agree in the first column are the likeliest to share a title.
        groups = _grouped(rows, told_apart_by[:1])
        for _, alike in _spread({text: g for text, g in groups.items() if len(g) > 1}):
            titles = {}
            for row in alike[:_SAMPLES]:
                items = (await completer.complete("judge", "row", value(row))).items
                [title] = [item.title for item in items if item.value == value(row)]
                cells = [row.get(column) for column in told_apart_by]
                assert titles.setdefault(title, cells) == cells, f"two rows are called {title!r}"


def _grouped(rows, columns):
    groups = defaultdict(list)
    for row in rows:
        if text := " ".join(str(row.get(column) or "") for column in columns).strip():
            groups[text].append(row)
    return groups


def _spread(groups):
    return list(groups.items())[:: len(groups) // _SAMPLES + 1]
