"""Which installed fakes may serve a host, told by their names, since importing them is slow."""

from functools import cache


@cache
def _modules() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {fake.name: fake.module for fake in entry_points(group="indoubt.fakes")}


def has_a_fake(service: str) -> bool:
    return service in _modules()


def fake_modules_for(host: str) -> list[str]:
    return [module for name, module in _modules().items() if name in host]
