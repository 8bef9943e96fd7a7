"""Small notes that a server's replicas share. They are kept in Ray's own store, so they outlive any replica."""

import json
from typing import Any

from cluster.ray_internals import ClusterStore


class Board:
    def __init__(self, name: str) -> None:
        self._store = ClusterStore(name)

    def put(self, key: str, value: Any) -> None:
        self._store.put(key, json.dumps(value))

    def get(self, key: str) -> Any:
        return json.loads(self._store.get(key) or "null")

    def remove(self, key: str) -> None:
        self._store.remove(key)

    def starting_with(self, prefix: str) -> dict[str, Any]:
        keys = self._store.starting_with(prefix)
        return {key: value for key in keys if (value := self.get(key)) is not None}
