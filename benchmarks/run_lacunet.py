"""Run a `lacunet` command as the peers' scripts run: print its seconds from file to vectors, without start-up."""

import sys
import tempfile
import time
from pathlib import Path

from lacunet.cli.main import lacunet

if __name__ == "__main__":
    _, _, *options = sys.argv[1:]
    method = options[options.index("--method") :][:2] if "--method" in options else []
    with tempfile.TemporaryDirectory() as directory:  # a warm-up run loads the libraries and the compiled kernels
        tiny = Path(directory, "tiny.tsv")
        tiny.write_text("source\ttarget\na\tb\nb\tc\n")
        lacunet(["embed", str(tiny), *method, "-q", "-o", f"{directory}/tiny.npz"], standalone_mode=False)
    start = time.perf_counter()
    lacunet(sys.argv[1:], standalone_mode=False)
    print(time.perf_counter() - start)
