"""A report of failure must leave the job, a new conversation has new words, and a person's no is final."""

from pathlib import Path

import pytest

from indoubt.llm import call, say
from model import loops
from searching import wrong_verdicts


def test_agents_get_their_verdicts(tmp_path):
    assert wrong_verdicts(Path(__file__).parent / "programs" / "agents.py", tmp_path) == {}


@pytest.mark.parametrize("answer", ["User rejected the tool call for `refund`", "Tool execution was not approved."])
def test_a_rejection_that_is_flagged_as_an_error_is_not_asked_for_again(world, answer):
    history = [{"role": "user", "content": "Refund it"}]
    request = {"model": "claude", "max_tokens": 99, "messages": history, "tools": loops.ANTHROPIC_TOOLS}
    world.llm.script(call("refund", payment="pi_7", amount=15), say("A colleague said no."))
    (use,) = loops.claude().messages.create(**request).content
    result = {"type": "tool_result", "tool_use_id": use.id, "content": answer, "is_error": True}
    history += [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
    assert loops.claude().messages.create(**request).content[0].text == "A colleague said no."
