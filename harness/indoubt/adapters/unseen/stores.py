"""Stores whose calls are not points, so that no crash or race is tried between two of them."""

import sys
from types import FrameType, ModuleType
from typing import Any

from indoubt.adapters import methods
from indoubt.adapters.unseen.watching import Watcher, watch
from indoubt.core import blind_spots
from indoubt.process.memory import keep_as_memory
from indoubt.runtime.patching import Patch

_DOCUMENTS = "insert_one insert_many update_one update_many replace_one delete_one delete_many find_one_and_update"
_COLLECTION = " ".join(f"Collection.{name}" for name in (*_DOCUMENTS.split(), "bulk_write"))
# A driver written in C is noticed when it connects.
LIBRARIES = {
    "redis.cluster": "RedisCluster.execute_command ClusterPipeline.execute",
    "redis.asyncio.cluster": "RedisCluster.execute_command ClusterPipeline.execute",
    "valkey.client": "Valkey.execute_command Pipeline.execute",
    "pymongo.collection": _COLLECTION,
    "pymongo.asynchronous.collection": _COLLECTION.replace("Collection", "AsyncCollection"),
    "mongomock.collection": _COLLECTION,
    "pymemcache.client.base": "Client.set Client.add Client.cas Client.incr Client.delete",
    "cassandra.cluster": "Session.execute_async",
    "aiomysql.cursors": "Cursor.execute",
    "mysql.connector.cursor": "MySQLCursor.execute",
    "mysql.connector.cursor_cext": "CMySQLCursor.execute",
    "pg8000.core": "CoreConnection.execute_simple CoreConnection.execute_unnamed CoreConnection.execute_named",
    "oracledb.cursor": "Cursor.execute AsyncCursor.execute",
    "tinydb.table": "Table.insert Table.update Table.upsert Table.remove",
    "shelve": "Shelf.__setitem__ Shelf.__delitem__",
    "django.core.cache.backends.locmem": "LocMemCache.add LocMemCache.set LocMemCache.incr LocMemCache.delete",
    "cachelib.simple": "SimpleCache.add SimpleCache.set",
    "aiocache.backends.memory": "SimpleMemoryBackend._add SimpleMemoryBackend._set SimpleMemoryBackend._increment",
    "dogpile.cache.backends.memory": "MemoryBackend.set MemoryBackend.set_multi",
    "duckdb": "connect",
    "pyodbc": "connect",
    "pymssql": "connect",
}
_REMEDY = "No crash or race was tried at those calls. Mark the functions that make them with world.point."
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
    remedy = _CACHE_REMEDY if store in _CACHES else _REMEDY
    what = f"a job used {_CACHES.get(store, store)}, a store whose calls the world cannot see"

    def note(watcher: Watcher, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        if not watcher.is_in_job() or (store == "shelve" and _is_on_sqlite(args[0])):
            return
        if store in _CACHES:
            keep_as_memory(args[0])
        if not _is_inside_a_point(sys._getframe()):
            blind_spots.record("store", what, remedy)

    return watch(library, LIBRARIES[name], note)


def _is_on_sqlite(shelf: Any) -> bool:
    """As it is by default from Python 3.13. Its statements are then points."""
    return type(shelf.dict).__module__ == "dbm.sqlite3"


def _is_inside_a_point(frame: FrameType | None) -> bool:
    while frame and frame.f_globals is not vars(methods):
        frame = frame.f_back
    return frame is not None
