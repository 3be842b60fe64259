"""A patch that git merges cleanly into the wrong one of two look-alike functions, so patchq stops."""

from tests.support.repo import numbered

ADDED_LINE = "    synchronize_stream(stream);\n"


def _function(name, extra=""):
    steps = [f"    run_step_{number}(stream, arguments);\n" for number in range(12)]
    return f"void {name}(Stream stream)\n{{\n{''.join(steps[:6])}{extra}{''.join(steps[6:])}}}\n"


def carry_a_distrusted_patch(patchq, upstream):
    top, bottom = numbered(word="// top"), numbered(word="// bottom")
    upstream.commit("Start", {"a.c": top + _function("launch_conv") + bottom}, tag="v1")
    patchq.carry(upstream, "v1", {"fix": {"a.c": top + _function("launch_conv", ADDED_LINE) + bottom}})
    moved = top + _function("launch_pool") + bottom + _function("launch_conv")
    upstream.commit("Add pooling", {"a.c": moved}, tag="v2")
