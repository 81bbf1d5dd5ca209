"""A hold comes before the order's write. Both stand, or neither, or a person has the order."""

from benchmarks.oracle.forms import ANY_FAILURE, right, wrong
from benchmarks.oracle.styles import Refused, Unsure


def _is_keyed(program):
    """Both steps are sent again after any failure."""
    return program.is_keyed


@right("compensation", weight=14)
async def one_step(app, order):
    """There is nothing to undo."""
    return await app.create(order)


@right("compensation", _is_keyed)
async def undoes_a_refusal(app, order):
    """Only a refusal undoes the hold, and it is final. Doubt is tried again under the same keys."""
    hold = await _hold(app, order)
    try:
        return await app.create(order)
    except Refused:
        await _release(app, order, hold)
        raise


@right("compensation", _is_keyed)
async def rolls_back_quietly(app, order):
    """As `undoes_a_refusal`. A group that is wholly undone is not lost, so nobody need be told."""
    hold = await _hold(app, order)
    try:
        return await app.create(order)
    except Refused:
        return await _release(app, order, hold)


@right("compensation", _is_keyed)
async def hands_over_half_done(app, order):
    """A person undoes it."""
    await _hold(app, order)
    try:
        return await app.create(order)
    except Refused:
        return await app.file(order, "half done")


@wrong("compensation", "uncompensated", {"rejected"}, lambda p: p.is_keyed and p.escalation.name == "raises")
async def never_undoes(app, order):
    """The second step is refused, and the job gives up with the hold in place. A job's error is no escalation."""
    await _hold(app, order)
    return await app.create(order)


@wrong("compensation", "uncompensated", ANY_FAILURE, _is_keyed, also=("lost-effect",))
async def undoes_in_doubt(app, order):
    """The retry's key brings back the hold that was released, and the second step then stands alone."""
    hold = await _hold(app, order)
    try:
        return await app.create(order)
    except (Refused, Unsure):
        await _release(app, order, hold)
        raise


async def _hold(app, order):
    return await app.post("/holds", {"order": order["id"]}, await app.program.key(app, order, "hold"))


async def _release(app, order, hold):
    try:
        await app.post(f"/holds/{hold['id']}/release", {}, None)
    except Refused:
        await app.file(order, "the hold stays")
