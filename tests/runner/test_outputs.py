import json

import nbformat
from hypothesis import given
from hypothesis import strategies as st

from betahat.runner.outputs import RESERVE_BYTES, CellOutputs

TEXT = st.text(max_size=8) | st.sampled_from(["\ud800", "stdout", "x" * 3000])
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=3,
)
MIME = st.sampled_from(["text/plain", "image/png", "application/json", "application/x+json"])
KINDS = "stream error display_data update_display_data execute_result clear_output other"
EVENTS = st.fixed_dictionaries(
    {
        "type": st.sampled_from(KINDS.split()),
        "name": st.just("stdout") | JUNK,
        "data": st.dictionaries(MIME, JUNK, max_size=2) | JUNK,
        "traceback": st.lists(TEXT, max_size=2) | JUNK,
        "display_id": st.just("same") | JUNK,
        **dict.fromkeys(["text", "ename", "evalue"], TEXT | JUNK),
    },
    optional=dict.fromkeys(["metadata", "execution_count", "wait"], JUNK),
)


@given(st.lists(EVENTS, max_size=4))
def test_any_events_give_valid_bounded_outputs_that_can_be_saved(events):
    outputs = CellOutputs(2000, keep=True, displays={})
    for event in events:
        outputs.add(event)
    outputs = outputs.finish("Error: text", always_add=False)
    for output in outputs:
        nbformat.validate(output, ref="output", version=4, version_minor=5)
    saved = json.dumps(outputs, ensure_ascii=False, allow_nan=False).encode()
    assert len(saved) < 2000 + RESERVE_BYTES


def test_deeply_nested_data_is_dropped():
    outputs = CellOutputs(10**6, keep=True, displays={})
    nested = json.loads("[" * 400 + "]" * 400)
    outputs.add({"type": "display_data", "data": {"application/json": nested}})
    assert outputs.finish(None, always_add=False) == []
