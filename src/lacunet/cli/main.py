"""The `lacunet` command. Command modules import the library lazily, so that `--help` is instant."""

import atexit
import gc
import io
import os
import signal
import stat
import sys
from importlib import import_module
from types import FrameType
from typing import NoReturn

import click

from lacunet import __version__
from lacunet.core.exceptions import LacunetError
lazy from lacunet.core.diagnostics import format_for_shell

# The command NAME is the function `run_NAME` in the module `lacunet.cli.NAME`.
_COMMAND_NAMES = (
    "demo",
    "inspect",
    "embed",
    "extend",
    "neighbors",
    "links",
    "predict",
    "apply",
    "classify",
    "cluster",
    "impute",
    "rank",
    "modules",
    "denoise",
    "report",
    "export",
    "evaluate",
    "methods",
)
_INTERRUPTED_EXIT_CODE = 130
_GC_THRESHOLD = 100_000  # allocations; the default makes the collector rescan the libraries while they load
_TERMINATION_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


class _LazyGroup(click.Group):
    def list_commands(self, context: click.Context) -> list[str]:
        return list(_COMMAND_NAMES)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        return getattr(import_module(f"lacunet.cli.{name}"), f"run_{name}") if name in _COMMAND_NAMES else None


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="lacunet")
def lacunet() -> None:
    """Embeddings and predictions for graphs with missing links, uncertain edges and missing attribute values.

    Start with `lacunet demo`, then `lacunet inspect` on your own edge list.
    """


def main() -> None:
    """Run the command line, and report an expected exception as one message without a traceback."""
    gc.set_threshold(_GC_THRESHOLD)
    atexit.register(gc.freeze)  # skips the collections at shutdown, which traverse every object of Numba and Polars
    for signal_number in _TERMINATION_SIGNALS:
        if signal.getsignal(signal_number) != signal.SIG_IGN:  # `nohup` ignores SIGHUP
            signal.signal(signal_number, _raise_interrupt)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        sys.exit(lacunet.main(prog_name="lacunet", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except (LacunetError, OSError) as error:
        sys.exit(f"Error: {format_for_shell(error)}")
    except MemoryError:
        sys.exit("Error: out of memory. Try a smaller --dim, or a machine with more memory.")
    except click.Abort, KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr, flush=True)
        os._exit(_INTERRUPTED_EXIT_CODE)  # a normal exit would wait for the worker threads


def _raise_interrupt(signal_number: int, frame: FrameType | None) -> NoReturn:
    """Clean up as for Ctrl-C. A closing terminal sends SIGHUP twice, and the second must not abort the cleanup."""
    if signal.Signals(signal_number).name == "SIGHUP":
        signal.signal(signal_number, signal.SIG_IGN)
        if stat.S_ISCHR(os.fstat(2).st_mode):  # writing to a closed terminal would raise OSError
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    raise KeyboardInterrupt
