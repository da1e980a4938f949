"""`python -m autosci.engine.service HOME` detaches an engine. Anything that it prints says why it could not."""

import fcntl
import gc
import os
import sys
import time
import warnings
from pathlib import Path

_LOCK_ATTEMPTS = 5


def _take_lock(path: Path) -> bool:
    """Held until this process exits. A client that probes the lock holds it for an instant."""
    lock = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
    for _ in range(_LOCK_ATTEMPTS):
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.02)
        except OSError as error:
            sys.exit(
                f"The file system of {path.parent.parent} has no file locks ({error.strerror}). "
                "Set AUTOSCI_HOME to a folder on a local disk."
            )
        else:
            return True
    return False


def main(root: Path) -> None:
    if os.fork():  # the launcher reaps the parent, and the engine is nobody's child
        return
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # our matrices are tiny; experiments get their caller's environment
    gc.disable()  # until it serves: imports make many objects and no garbage
    with warnings.catch_warnings(action="ignore"):
        from autosci.engine.api.process.home import Home
        from autosci.engine.errors import AutosciError
        from autosci.engine.service.process.tenure import Tenure

        home = Home(root)
        if not _take_lock(home.lock):
            return
        try:
            tenure = Tenure(home)
        except (AutosciError, OSError) as error:
            sys.exit(str(error))
    try:
        with warnings.catch_warnings(action="ignore"):
            from autosci.engine.service.process.daemon import serve
        problem = serve(home, tenure)
    finally:
        tenure.release()
    if problem:
        print(problem, file=sys.stderr, flush=True)
        os._exit(1)  # the store's thread may be inside DuckDB, which aborts if the interpreter ends around it


if __name__ == "__main__":
    main(Path(sys.argv[1]))
