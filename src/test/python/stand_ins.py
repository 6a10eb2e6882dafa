"""Stands in for torch.distributed and transformers, with a thread for each rank."""

import threading
from types import SimpleNamespace

job = threading.local()


class Store:
    def __init__(self):
        self.values = {}
        self.lock = threading.Lock()


class PrefixStore:
    def __init__(self, prefix, store):
        # Ranks that are threads share the counter that ends the prefix. Each test has a store of its own.
        self.values, self.lock = store.values, store.lock

    def add(self, key, amount):
        with self.lock:
            self.values[key] = self.values.get(key, 0) + amount
            return self.values[key]

    def check(self, keys):
        return all(key in self.values for key in keys)

    def compare_set(self, key, expected, desired):
        with self.lock:
            return self.values.setdefault(key, desired.encode())


distributed = SimpleNamespace(
    is_available=lambda: True,
    is_initialized=lambda: job.size > 1,
    get_world_size=lambda: job.size,
    get_rank=lambda: job.rank,
    distributed_c10d=SimpleNamespace(_get_default_store=lambda: job.store),
    HashStore=Store,
    PrefixStore=PrefixStore,
)

MODULES = {
    "torch": SimpleNamespace(distributed=distributed),
    "torch.distributed": distributed,
    "transformers": SimpleNamespace(
        TrainerCallback=object, TrainerControl=object, TrainerState=object, TrainingArguments=object
    ),
}
