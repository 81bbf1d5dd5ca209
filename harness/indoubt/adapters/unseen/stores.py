"""Stores whose calls are not points, and that neither `sockets` nor `c_drivers` can notice."""

from functools import partial
from types import ModuleType
from typing import Any

from indoubt.adapters.unseen.watching import POINT_REMEDY, Watcher, is_inside_a_point, watch
from indoubt.core import blind_spots
from indoubt.process.memory import keep_as_memory
from indoubt.runtime.patching import Patch

_DOCUMENTS = "insert_one insert_many update_one update_many replace_one delete_one delete_many find_one_and_update"
LIBRARIES = {
    # These share their connections with a client that is hooked.
    "redis.cluster": "RedisCluster.execute_command ClusterPipeline.execute",
    "redis.asyncio.cluster": "RedisCluster.execute_command ClusterPipeline.execute",
    # These send from C, or from a thread of their own.
    "mysql.connector.cursor_cext": "CMySQLCursor.execute",
    "cassandra.cluster": "Session.execute_async",
    "kafka.producer.kafka": "KafkaProducer.send",
    # These have no server.
    "mongomock.collection": " ".join(f"Collection.{name}" for name in (*_DOCUMENTS.split(), "bulk_write")),
    "tinydb.table": "Table.insert Table.update Table.upsert Table.remove",
    "shelve": "Shelf.__setitem__ Shelf.__delitem__",
    "django.core.cache.backends.locmem": "LocMemCache.add LocMemCache.set LocMemCache.incr LocMemCache.delete",
    "cachelib.simple": "SimpleCache.add SimpleCache.set",
    "aiocache.backends.memory": "SimpleMemoryBackend._add SimpleMemoryBackend._set SimpleMemoryBackend._increment",
    "dogpile.cache.backends.memory": "MemoryBackend.set MemoryBackend.set_multi",
}
_CACHE_REMEDY = (
    "No crash or race was tried at those calls, and a crash loses what jobs put in the cache. If production has a "
    "shared cache in its place, use its Redis backend, on fakeredis or a server."
)
_CACHES = {
    "django": "Django's LocMemCache",
    "cachelib": "cachelib's SimpleCache",
    "aiocache": "aiocache's memory backend",
    "dogpile": "dogpile.cache's memory backend",
}


def patches(name: str, library: ModuleType) -> list[Patch]:
    store = "Redis Cluster" if name.startswith("redis.") else name.partition(".")[0]
    return watch(library, LIBRARIES[name], partial(note, store))


def note(store: str, watcher: Watcher, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    if not watcher.is_in_job() or (store == "shelve" and _is_on_sqlite(args[0])):
        return
    if store in _CACHES:
        keep_as_memory(args[0])
    if not is_inside_a_point():
        what = f"a job used {_CACHES.get(store, store)}, a store whose calls the world cannot see"
        blind_spots.record("store", what, _CACHE_REMEDY if store in _CACHES else POINT_REMEDY)


def _is_on_sqlite(shelf: Any) -> bool:
    """As it is by default from Python 3.13. Its statements are then points."""
    return type(shelf.dict).__module__ == "dbm.sqlite3"
