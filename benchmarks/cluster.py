"""A Dask scheduler and single-threaded worker processes on this machine's loopback address."""

import os
from contextlib import contextmanager
from unittest.mock import patch

from distributed import Client, LocalCluster


@contextmanager
def local_cluster(workers):
    # A worker pinned to one thread must not start a pool of its own.
    with (
        patch.dict(os.environ, POLARS_MAX_THREADS="1"),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=50,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client
