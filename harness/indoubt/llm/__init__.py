"""Plays a scripted language model. Exports the turns for `world.llm.script`; `docs/agents.md` is the guide."""

from indoubt.llm.turns import call, say

__all__ = ["call", "say"]
