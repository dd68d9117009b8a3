"""Finished calculations, by key. Records are zip files of JSON, and never change."""

import json
import os
import shutil
import uuid
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from matloop.store.calculation import Request, Result
from matloop.store.files import FORMAT, atomic, check_format, set_aside
from matloop.store.structures import structure_from_json, structure_to_json

SHARD_FROM = 8
"""This many results share a file, since clusters limit the number of files."""


@cache
def _keys_in(shard: Path) -> list[str]:
    """A shard never changes, so this outlives a view of the cache."""
    with ZipFile(shard) as archive:
        return [name.removesuffix(".json") for name in archive.namelist()]


class Cache:
    """A view that is read once: make a new one to see what other jobs have added since."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._shards: dict[str, dict[str, Path]] = {}
        self._open = lru_cache(maxsize=32)(ZipFile)
        self._recent = lru_cache(maxsize=1024)(self._read)  # references are read again and again
        if root.is_dir() and root.stat().st_mode & 0o020:
            os.umask(os.umask(0o077) & ~0o070)  # a group that may write here may write below

    def folder(self, key: str) -> Path:
        """Where a calculation runs, and where a failed one's evidence stays."""
        return self.root / "folders" / key

    def lock_path(self, key: str) -> Path:
        return self.root / "locks" / key

    def record_path(self, key: str) -> Path:
        return self.root / "calculations" / key[:2] / f"{key}.zip"

    def fetch(self, request: Request) -> Result | None:
        return self.get(request.address)

    def get(self, address: str) -> Result | None:
        method, key = address.split("/")
        path = self._index(method).get(key) or self.record_path(key)
        with self._unless_damaged(path):
            return self._recent(path, key)
        self._index(method).pop(key, None)
        return None

    def add(self, results: Mapping[Request, Result]) -> None:
        """Store results of one method."""
        if len(results) < SHARD_FROM:
            for request, result in results.items():
                self._write(self.record_path(request.key), {request: result})
            return
        (method,) = {request.address.split("/")[0] for request in results}
        path = self.root / "shards" / method / f"{uuid.uuid4().hex}.zip"
        self._write(path, results)
        self._index(method).update((request.key, path) for request in results)

    def forget(self, address: str) -> None:
        """Drop a failure and its folder, so that it is tried afresh."""
        key = address.split("/")[1]
        self.record_path(key).unlink(missing_ok=True)
        shutil.rmtree(self.folder(key), ignore_errors=True)
        self._open.cache_clear()
        self._recent.cache_clear()

    def _write(self, path: Path, results: Mapping[Request, Result]) -> None:
        with atomic(path) as file, ZipFile(file, "w", ZIP_DEFLATED) as archive:
            for request, result in results.items():
                record = {
                    "format": FORMAT,
                    "request": request.to_json(),
                    "values": result.values,
                    "structure": result.structure and structure_to_json(result.structure),
                    "failure": result.failure,
                    "cost": result.cost,
                    "provenance": result.provenance,
                }
                archive.writestr(f"{request.key}.json", json.dumps(record))
                for raw in result.files:
                    archive.write(raw, Path("files", raw.relative_to(self.folder(request.key))))

    def _read(self, path: Path, key: str) -> Result:
        record = check_format(json.loads(self._open(path).read(f"{key}.json")), path)
        return Result(
            values=record["values"],
            structure=record["structure"] and structure_from_json(record["structure"]),
            failure=record["failure"],
            cost=record["cost"],
            provenance=record["provenance"],
        )

    def _index(self, method: str) -> dict[str, Path]:
        if method not in self._shards:
            index = self._shards[method] = {}
            for path in sorted((self.root / "shards" / method).glob("*.zip")):
                with self._unless_damaged(path):
                    index.update(dict.fromkeys(_keys_in(path), path))
        return self._shards[method]

    @contextmanager
    def _unless_damaged(self, path: Path) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            pass
        except (BadZipFile, EOFError, zlib.error):
            set_aside(path)
            self._open.cache_clear()
