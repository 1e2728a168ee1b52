"""A fast answer counts only if it is right."""


def check_presence(answers):
    """An answer that is complete has the id of the city that is being typed, and counts itself."""
    for keystroke, *_, answer in answers:
        values = answer["values"]
        assert len(set(values)) == len(values), keystroke
        if answer["hasMore"]:
            assert answer.get("total", 101) > len(values) == 100, keystroke
        else:
            assert keystroke.id is None or str(keystroke.id) in values, keystroke
            assert answer.get("total", len(values)) == len(values), keystroke
