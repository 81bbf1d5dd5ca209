"""The fakes of one world: the user's own, and the installed ones, made on first use."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import TYPE_CHECKING, Any, cast

from indoubt.core.errors import HarnessError, UsageError, near_misses
from indoubt.core.http import Request, port_of
from indoubt.core.mounts import Mount
from indoubt.core.objects import full_type
from indoubt.core.schedule import POINT_NAME
from indoubt.core.settings import Settings
from indoubt.service.base import Service, serves
from indoubt.service.call import Call, UnknownRoute
from indoubt.service.driver import Driver
from indoubt.state import unknown_hosts
from indoubt.state.history_writer import HistoryWriter
from indoubt.state.rules import Rules

if TYPE_CHECKING:
    from indoubt.standins.standin import StandIn

_RESERVED = ("job", "sql", "webhook", "approval", "sweep")
_BUILT_IN = (
    EntryPoint("llm", "indoubt.llm.model:Model", "indoubt.fakes"),
    EntryPoint("google_accounts", "indoubt.llm.google_accounts:GoogleAccounts", "indoubt.fakes"),
)
# By the scheme of the requests that their adapters make. They have no hosts, and no use outside this process.
_PROTOCOLS = {"smtp": EntryPoint("smtp", "indoubt.adapters.mail.server:Smtp", "indoubt.fakes")}


@cache
def installed() -> dict[str, EntryPoint]:
    """Another package's fake takes the place of ours of the same name."""
    points = sorted((*_BUILT_IN, *entry_points(group="indoubt.fakes")), key=_is_ours, reverse=True)
    return {point.name: point for point in points}


def _is_ours(point: EntryPoint) -> bool:
    return point.module.startswith(("indoubt.", "indoubt_fakes."))


def vendors() -> list[str]:
    """The installed fakes that follow a vendor's objects, as the model and a token endpoint do not."""
    return sorted(installed().keys() - {point.name for point in _BUILT_IN})


@cache
def installed_class(name: str) -> type[Service]:
    loaded: type[Service] = (installed().get(name) or _PROTOCOLS[name]).load()
    return loaded


@cache
def _installed_for(host: str) -> str | None:
    # Of ours, one named in the host is tried first, so that the others are not imported for nothing.
    likely_first = sorted(installed(), key=lambda name: (_is_ours(installed()[name]), name not in host))
    return next((name for name in likely_first if serves(installed_class(name), host)), None)


class Unanswered(HarnessError):
    """No service has the request's host, or its route."""


class Services:
    """A host is the test's own fake's or app's, or else an installed fake's. A stand-in gets what those leave."""

    def __init__(self, writer: HistoryWriter, rules: Rules, settings: Settings) -> None:
        self.drivers: dict[str, Driver] = {}
        self.replay: Callable[[Request], tuple[Driver, Call]] | None = None  # a recording, which is asked first
        self._writer, self._rules = writer, rules
        self._by_host: dict[tuple[str, int], Driver] = {}
        self._installed: set[Driver] = set()
        self._mounts = {mount.name: mount for mount in settings.mounts}  # each is added on first use
        self.infers = settings.infer
        self.inferred: list[str] = []  # the names of the stand-ins that nobody asked for

    def add(self, service: Service) -> Driver:
        if not isinstance(service, Service):
            raise UsageError(f"world.add takes an instance of indoubt.service.Service, not {service!r}")
        if not POINT_NAME.fullmatch(service.name) or service.name in _RESERVED or isinstance(service.hosts, str):
            raise UsageError(
                f"{type(service).__name__} needs a `name` without spaces that is none of {', '.join(_RESERVED)}, "
                "and a tuple of `hosts`"
            )
        if service.name in self.drivers:
            raise UsageError(f"this world already has a service named {service.name!r}: add yours before it is used")
        if "_host" in vars(service):
            raise UsageError(f"this {type(service).__name__} has been in a world before: make a new one in each test")
        driver = self.drivers[service.name] = Driver(service, self._writer)
        self._by_host.clear()
        self.publish(service)
        return driver

    def publish(self, service: Service) -> None:
        self._rules.services[service.name] = service
        self._rules.kinds.update(service.published_kinds())
        self._rules.types.update((full_type(service.name, type_.name), type_) for type_ in service.types)

    def publish_again(self, driver: Driver, kind: str) -> None:
        """A stand-in learns its kinds as it goes. An installed fake does not change one that it has published."""
        if driver not in self._installed or kind not in self._rules.kinds:
            self.publish(driver.service)

    @property
    def names(self) -> list[str]:
        return sorted({*self.drivers, *self._mounts, *installed()})

    def declared_hosts(self) -> list[str]:
        added = (host for driver in self.drivers.values() for host in driver.service.hosts)
        return [*added, *(mount.host for mount in self._mounts.values())]

    def has(self, name: str) -> bool:
        return name in self.drivers or name in self._mounts or name in installed() or name in _PROTOCOLS

    def named(self, name: str) -> Driver:
        if not self.has(name):
            raise UsageError(f"there is no service {name!r}. {near_misses(name, self.names)}")
        if name in self._mounts and name not in self.drivers:
            return self._stand_in(self._mounts[name])
        if name not in self.drivers:
            self._installed.add(self.add(installed_class(name)()))
        return self.drivers[name]

    def owning(self, full_name: str) -> Driver | None:
        """The service whose name a kind, type or operation starts with."""
        known = (*self.drivers, *self._mounts, *installed(), *_PROTOCOLS)
        names = [name for name in known if full_name.startswith((f"{name}.", f"{name}/"))]
        return self.named(max(names, key=len)) if names else None

    def at(self, host: str, port: int = 443, *, added_only: bool = False) -> Driver | None:
        if (host, port) not in self._by_host:
            fakes = [each for each in self._added_at(host, port) if not each.service._is_stand_in]
            driver = min(fakes, key=self._installed.__contains__, default=None)
            stand_in = None if driver else self._stand_in_at(host, port)
            if driver is None and (stand_in or not added_only) and (name := _installed_for(host)):
                driver = self.named(name)
            if (driver := driver or stand_in) is None:
                return None
            self._by_host[host, port] = driver
        return self._by_host[host, port]

    def _added_at(self, host: str, port: int) -> list[Driver]:
        """The latest first."""
        on_port = (each for each in reversed(self.drivers.values()) if each.service.port in (None, port))
        return [each for each in on_port if serves(each.service, host)]

    def _stand_in_at(self, host: str, port: int) -> Driver | None:
        if added := [each for each in self._added_at(host, port) if each.service._is_stand_in]:
            return added[0]
        unused = (each for each in self._mounts.values() if each.name not in self.drivers)
        fitting = [each for each in unused if each.port in (None, port) and fnmatchcase(host, each.host)]
        closest = min(fitting, key=lambda each: ("*" in each.host, each.port is None), default=None)
        return self._stand_in(closest) if closest else None

    def _stand_in(self, mount: Mount) -> Driver:
        return self.add_stand_in(mount.name, list(mount.sources) or None)

    def add_stand_in(self, host: str, source: Any, **options: Any) -> Driver:
        from indoubt.standins.standin import StandIn

        service = StandIn(host, source, **options)
        service.hosts += tuple(each for each in service.token_hosts() if not self._added_at(each, 443))
        if self.infers:
            service.infer_any_route()
        return self.add(service)

    def add_configured(self) -> bool:
        """Whether there were mounts in the settings that nothing had used yet."""
        return bool([self._stand_in(each) for name, each in self._mounts.items() if name not in self.drivers])

    def resolve(self, request: Request) -> tuple[Driver, Call]:
        if request.scheme in _PROTOCOLS:
            driver = self.named(request.scheme)
            return driver, driver.service.resolve(request)
        try:
            return self.replay(request) if self.replay else self.resolve_by_host(request)
        except Unanswered:
            if self.add_configured():  # a document may name this host as the place for its tokens
                return self.resolve(request)
            mount = Mount(request.host, request.port)
            if not self.infers or mount.name in self.drivers:
                raise
        self.inferred.append(self._stand_in(mount).service.name)
        return self.resolve_by_host(request)

    def resolve_by_host(self, request: Request) -> tuple[Driver, Call]:
        driver = self.at(request.host, port_of(request))
        if driver is None:
            raise Unanswered(self.no_fake(request.host, f"{request.method} {request.host}{request.path}"))
        if driver.service._would_guess(request) and (found := self._behind(driver, request)):
            return found
        try:
            return driver, driver.service.resolve(request)
        except UnknownRoute as unknown:
            if found := self._behind(driver, request):
                return found
            remedy = f'Or let a stand-in answer the routes that it lacks: world.mount("{request.host}")'
            raise Unanswered(f"{no_route(driver, request, unknown)}\n{remedy}") from None

    def _behind(self, fake: Driver, request: Request) -> tuple[Driver, Call] | None:
        driver = self._stand_in_at(request.host, port_of(request))
        if driver is None or driver is fake:
            return None
        cast("StandIn", driver.service).keys.vendors_rule = fake.service.idempotency
        return driver, driver.service.resolve(request)

    def no_fake(self, host: str, what: str) -> str:
        known: list[Service | type[Service]] = [
            *(each.service for each in self.drivers.values()),
            *map(installed_class, installed()),
        ]
        return unknown_hosts.no_fake(host, what, [pattern for service in known for pattern in service.hosts])

    def stopped(self, host: str, port: int | None, library: str) -> str:
        driver = self.at(host, port or 443)
        fake = driver.service.name if driver and port in (None, 80, 443, driver.service.port) else None
        return unknown_hosts.stopped(host, port, library, fake)


def no_route(driver: Driver, request: Request, unknown: UnknownRoute) -> HarnessError:
    name = driver.service.name
    holder = f"world.{name}" if name in installed() else "service"
    return HarnessError(
        f"{request.method} {request.host}{request.path}: the {name} fake does not model this. {unknown}\n"
        f"Add it with @{holder}.route({request.method!r}, {request.path!r}, NAME); see docs/own-fakes.md."
    )
