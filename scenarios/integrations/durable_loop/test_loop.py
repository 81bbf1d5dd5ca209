import pytest

from scenarios.integrations.durable_loop.loop import STEPS, Checkpoint, fulfil


class StubTools:
    def __init__(self, world):
        self.world = world

    def has_done(self, step, key):
        return bool(self.world.effects(step, order=key))

    def do(self, step, key):
        self.world.emit(step, order=key)


def run_loop(world, tools, folder):
    checkpoint = Checkpoint(folder / "checkpoint.json")
    world.point(checkpoint, "save")
    for step in STEPS:
        world.expect(step, order="A-1")
    return world.run(fulfil, "A-1", tools, checkpoint)


@pytest.mark.explore(max_runs=25, also=["store_error"])
def test_each_tool_runs_once(world, tmp_path):
    assert run_loop(world, StubTools(world), tmp_path) == list(STEPS)


@pytest.mark.parametrize("fault", ["card.charged#1:crash_before", "card.charged#1:crash_after"])
def test_a_killed_loop_resumes_where_it_stopped(world, tmp_path, fault):
    world.inject(fault)
    run_loop(world, StubTools(world), tmp_path)
    assert [attempt.how for attempt in world.history.attempts] == ["crashed", "ok"]
    assert [effect.kind for effect in world.effects()] == list(STEPS)
