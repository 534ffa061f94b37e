"""Scheduling of runs: resumed from a checkpoint, executed in this process, or executed on a Dask cluster."""

from collections.abc import Generator
from concurrent.futures import CancelledError
from contextlib import closing

lazy from distributed import Client, KilledWorker, as_completed

from lacunet.core.diagnostics import Diagnostic
from lacunet.core.progress import track_stage
from lacunet.distributed.client import connect_client
from lacunet.evaluation.checkpoint import Checkpoint
from lacunet.evaluation.runs import Experiment, Run, RunResult, execute_run
from lacunet.io.writers.atomic import PathLike

_LOST_RUN = Diagnostic("run_lost", "The cluster lost this run. Check the workers' logs and memory.")


def collect_results(
    experiment: Experiment,
    runs: list[Run],
    checkpoint_path: PathLike | None,
    cluster: Client | str | None,
    threads: int | None,
) -> tuple[list[RunResult], int]:
    """Return the result of each run, and the number of results that were read from the checkpoint."""
    checkpoint = None if checkpoint_path is None else Checkpoint(checkpoint_path, experiment)
    results: dict[int, RunResult] = {}
    pending: dict[int, Run] = {}
    for index, run in enumerate(runs):
        if checkpoint is not None and (stored := checkpoint.get_result(run)) is not None:
            results[index] = stored
        else:
            pending[index] = run
    if cluster is None:
        completed = _execute_locally(experiment, pending)
    else:
        completed = _execute_on_cluster(experiment, pending, cluster, threads or 1)
    with track_stage("Evaluating", len(pending)) as advance, closing(completed):
        for index, result in completed:
            results[index] = result
            if checkpoint is not None:
                checkpoint.append_result(runs[index], result)
            advance(1)
    return [results[index] for index in range(len(runs))], len(runs) - len(pending)


def _execute_locally(experiment: Experiment, runs: dict[int, Run]) -> Generator[tuple[int, RunResult]]:
    for index, run in runs.items():
        yield index, execute_run(experiment, run, None)


def _execute_on_cluster(
    experiment: Experiment, runs: dict[int, Run], cluster: Client | str, threads: int
) -> Generator[tuple[int, RunResult]]:
    with connect_client(cluster) as client:
        (scattered,) = client.scatter([experiment], broadcast=True, hash=False)
        indices = {
            client.submit(execute_run, scattered, run, threads, pure=False): index for index, run in runs.items()
        }
        try:
            for future in as_completed(indices, loop=client.loop):
                try:
                    result = future.result()
                except KilledWorker, CancelledError:
                    result = RunResult([], error=_LOST_RUN)
                yield indices[future], result
        finally:
            client.cancel(list(indices))
