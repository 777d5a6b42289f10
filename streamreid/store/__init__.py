"""Two storage adapters behind one narrow interface. The store holds bytes, and no logic."""

from pathlib import Path

from streamreid.store.interface import Changes, Store

__all__ = ["Changes", "Store", "open_store"]


def open_store(data_dir: Path, redis_url: str | None = None, may_be_down: bool = False) -> Store:
    """Redis if there is a URL, and otherwise the data folder's SQLite file."""
    if redis_url:
        from streamreid.store.redis_store import RedisStore

        return RedisStore(redis_url, may_be_down)
    from streamreid.store.sqlite_store import SqliteStore

    return SqliteStore(data_dir / "gallery.sqlite")
