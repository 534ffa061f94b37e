"""Connecting to a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

lazy from distributed import Client
lazy from distributed.comm import resolve_address
lazy from distributed.deploy import Cluster

from lacunet.core.diagnostics import Diagnostic, Option
from lacunet.core.exceptions import InputError

type ClusterLike = Client | Cluster | str

_CONNECT_TIMEOUT_SECONDS = 10
_WORKER_TIMEOUT_SECONDS = 60


@contextmanager
def connect_client(cluster: ClusterLike) -> Iterator[Client]:
    """Yield a `distributed.Client` that has a worker, from a client, a cluster object or a scheduler's address.

    A client that was opened here is closed afterwards, and the caller's own is left open.
    """
    if find_spec("distributed") is None:
        raise InputError("A cluster needs Dask. Install Lacunet's `cluster` extra, or `dask[distributed]`.")
    client = cluster if isinstance(cluster, Client) else _open_client(cluster)
    try:
        if client.status != "running":
            raise InputError("The Dask client is closed. Open a new one.")
        try:
            client.wait_for_workers(1, timeout=_WORKER_TIMEOUT_SECONDS)
        except TimeoutError:
            assert client.scheduler is not None
            address = client.scheduler.address
            raise InputError(f"The Dask scheduler has no worker. Start one with `dask worker {address}`.") from None
        yield client
    finally:
        if client is not cluster:
            client.close()


def _open_client(cluster: Cluster | str) -> Client:
    # Dask takes an empty address as a request to start a cluster of its own.
    if not (isinstance(cluster, str) or hasattr(cluster, "scheduler_address")) or cluster == "":
        template = "{option} is {value!r}, but must be a distributed.Client or a scheduler's address."
        option = Option("cluster")
        raise InputError(Diagnostic("invalid_cluster", template, option=option, value=cluster))
    try:
        if isinstance(cluster, str):
            resolve_address(cluster)  # a client that fails on a malformed address hangs when it is collected
        return Client(cluster, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        remedy = "Start one with `dask scheduler` and `dask worker`, and give its address as tcp://HOST:8786."
        raise InputError(f"No Dask scheduler answers at {cluster}. {remedy}") from error
