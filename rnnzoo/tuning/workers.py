"""A parallel search: KerasTuner's chief and its workers as local processes."""

import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from rnnzoo.cores import usable_cores
from rnnzoo.errors import UserError

ROLE = "KERASTUNER_TUNER_ID"
SUPERVISED = "RNNZOO_SUPERVISED"
MAX_RESTARTS = 3
POLL_SECONDS = 0.3


def role() -> str | None:
    """This process's name in a parallel search. KerasTuner's chief has "chief" in it."""
    return os.environ.get(ROLE) if "KERASTUNER_ORACLE_IP" in os.environ else None


def is_supervised() -> bool:
    return SUPERVISED in os.environ


def leads() -> bool:
    """Whether this process is the one that writes the search's result."""
    return "chief" in (role() or "chief") and not is_supervised()


def exit_with_supervisor() -> None:
    """End this process when the one that started it dies, which frees that one's lock.

    Waiting for standard input to close would deadlock on Windows, where loading SciPy's libraries
    blocks while another thread reads from a piped standard input.
    """
    import filelock

    def wait() -> None:
        filelock.FileLock(os.environ[SUPERVISED]).acquire(poll_interval=POLL_SECONDS)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


@contextmanager
def supervisor_lock() -> Iterator[dict[str, str]]:
    """Hold a lock that no other search shares. Yield the environment that names it to children."""
    import filelock

    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        filelock.FileLock(Path(folder, "supervisor.lock")) as lock,
    ):
        yield {SUPERVISED: lock.lock_file}


def supervise(
    config: Path, count: int, gpus: int, modules: Sequence[str], on_poll: Callable[[], None]
) -> None:
    """Run `rnnzoo tune config` as a chief and `count` workers with `gpus` each, to their end.

    The chief keeps a dead worker's trial for it, so a worker is restarted under the same name.
    """
    from rnnzoo.nn.devices import environment_for  # It loads Keras.

    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    shared = {
        "KERASTUNER_ORACLE_IP": "127.0.0.1",
        "KERASTUNER_ORACLE_PORT": str(port),
        "TF_NUM_INTRAOP_THREADS": "1",
        "TF_NUM_INTEROP_THREADS": str(max(1, usable_cores(1024) // count)),
        "no_grpc_proxy": "127.0.0.1",
    }
    command = [sys.executable, "-m", "rnnzoo", "tune", str(config)]
    command += [word for module in modules for word in ("--import", module)]

    def start(name: str, lock: dict[str, str]) -> subprocess.Popen[bytes]:
        place = (0, 0) if name == "chief" else (int(name.removeprefix("worker")), gpus)
        environment = {**os.environ, **shared, **lock, **environment_for(*place), ROLE: name}
        return subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL)

    with supervisor_lock() as lock:
        _keep_running(partial(start, lock=lock), count, on_poll)


def _keep_running(
    start: Callable[[str], subprocess.Popen[bytes]], count: int, on_poll: Callable[[], None]
) -> None:
    chief = start("chief")
    workers = {f"worker{number}": start(f"worker{number}") for number in range(count)}
    restarts = dict.fromkeys(workers, 0)
    try:
        while any(worker.poll() != 0 for worker in workers.values()):
            if chief.poll() == 0:  # All trials have ended. A worker that is left came too late.
                break
            for name, worker in workers.items():
                if worker.poll():
                    restarts[name] += 1
                    workers[name] = start(name)
            if chief.poll() or max(restarts.values()) > MAX_RESTARTS:
                raise UserError("The search's processes keep dying. The same command resumes it.")
            on_poll()
            time.sleep(POLL_SECONDS)
    finally:
        for process in (chief, *workers.values()):
            process.kill()
            process.wait()
