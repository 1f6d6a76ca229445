"""Workers on other machines, through a Dask scheduler."""

import logging
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import metadata
from typing import Any

from dust_engine.errors import InputError
from dust_engine.studies.job import Batch, Outcome, attempt

CONNECT_SECONDS = 5
FIRST_WORKER_SECONDS = 30


class Cluster:
    shares_files = False

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError as error:
            raise InputError("--scheduler needs Dask. Run: pip install 'dustlab[dask]'") from error
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # each trouble gets one message, from us
        self._address, self._dask = address, distributed
        try:
            self._client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, AssertionError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, and give its "
                "address as tcp://HOST:PORT."
            ) from error
        try:
            self._check_workers()
        except BaseException:
            self.close()
            raise

    def start(self, batch: Batch) -> Callable[[], None]:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # Scattered data would die with its worker. A task's result is made again.
            shared = self._client.submit(_Sealed.open, _Sealed(batch.shared), pure=False)
        futures = []
        for index, task in enumerate(batch.tasks):
            work = partial(attempt, batch.function, task=task)
            futures.append(self._client.submit(work, shared, pure=False, priority=-index))
            futures[-1].add_done_callback(partial(self._deliver, batch, index))

        def stop() -> None:
            if self._client.status == "running":
                with suppress(OSError):
                    self._client.cancel([*futures, shared])

        return stop

    def close(self) -> None:
        with suppress(OSError):
            self._client.close(timeout=CONNECT_SECONDS)

    def _deliver(self, batch: Batch, index: int, future: Any) -> None:
        try:
            batch.deliver((index, future.result()))
        except self._dask.KilledWorker:
            batch.deliver((index, Outcome(problem="Its workers kept dying. It may need more memory.")))
        except BaseException as error:
            lost = future.cancelled() or self._client.status != "running"
            cause = "was lost" if lost else f"could not run the work ({type(error).__name__}: {error})"
            batch.deliver(InputError(f"The Dask cluster at {self._address} {cause}."))

    def _check_workers(self) -> None:
        try:
            self._client.wait_for_workers(1, FIRST_WORKER_SECONDS)
        except TimeoutError as error:
            raise InputError(
                f"The scheduler at {self._address} has no workers. Start some with `dask worker ADDRESS`."
            ) from error
        own = metadata.version("dustlab")
        for worker, version in self._client.run(metadata.version, "dustlab", on_error="return").items():
            if version != own and not isinstance(version, OSError):
                raise InputError(f"The Dask worker at {worker} needs DustLab {own} installed.")


class _Sealed:
    """Dask looks inside tuples and dicts for tasks, and would rebuild them."""

    def __init__(self, contents: Any) -> None:
        self._contents = contents

    def open(self) -> Any:
        return self._contents
