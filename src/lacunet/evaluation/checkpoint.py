"""The checkpoint file (the "journal" of the user interface), from which an interrupted evaluation resumes."""

import json
from contextlib import suppress
from dataclasses import is_dataclass
from pathlib import Path

import numpy as np

from lacunet.core.exceptions import OutputError
from lacunet.evaluation.checkpoint_keys import compute_experiment_key, compute_run_key
from lacunet.evaluation.runs import Experiment, Run, RunResult
from lacunet.evaluation.scores import Score
from lacunet.io.writers.atomic import PathLike, check_writable

_HEADER = b'{"lacunet": "evaluation journal"}\n'


class Checkpoint:
    """An append-only JSON Lines file with one record per completed run, keyed by a digest of the run's inputs."""

    def __init__(self, path: PathLike, experiment: Experiment) -> None:
        check_writable(path)
        self._path = Path(path).expanduser()
        content = self._path.read_bytes() if self._path.exists() else b""
        if content and not content.startswith(_HEADER):
            raise OutputError(f"{path} is not an evaluation's journal, and was left unchanged. Choose another path.")
        self._results: dict[str, RunResult] = {}
        for line in content.splitlines()[1:]:
            with suppress(ValueError, KeyError, TypeError):  # a truncated record: its run is repeated
                record = json.loads(line)
                scores = [Score(name, value, train_fraction) for name, value, train_fraction in record["scores"]]
                result = RunResult(scores, record["seconds"], record["peak_mb"], tuple(record["notes"]))
                self._results[record["key"]] = result
        self._pending_prefix = b""
        if not content:
            self._pending_prefix = _HEADER
        elif not content.endswith(b"\n"):
            self._pending_prefix = b"\n"
        self._experiment_key = compute_experiment_key(experiment)

    def get_result(self, run: Run) -> RunResult | None:
        """Return the stored result of `run`, if there is one."""
        return self._results.get(compute_run_key(self._experiment_key, run))

    def append_result(self, run: Run, result: RunResult) -> None:
        """Store a successful result. That of a user's function is not stored, since its code may change."""
        estimator = run.method.estimator
        if result.error is not None or not (is_dataclass(estimator) or isinstance(estimator, np.ndarray)):
            return
        record = {
            "key": compute_run_key(self._experiment_key, run),
            "method": run.method.name,
            "scores": [[score.name, score.value, score.train_fraction] for score in result.scores],
            "seconds": result.seconds,
            "peak_mb": result.peak_mb,
            "notes": result.diagnostics,
            "refusal": None,
        }
        with self._path.open("ab") as file:
            file.write(self._pending_prefix + json.dumps(record).encode() + b"\n")
        self._pending_prefix = b""
