"""Verbs and charts run in processes of their own.

A process can be stopped in the middle of any calculation, and it does not hold the server's
interpreter lock, so short requests stay quick.
"""

import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from brierly import progress
from brierly.errors import InputError

Answer = TypeVar("Answer")
# How soon a worker is stopped once nobody wants its answer.
_POLL_SECONDS = 0.1
_KILLED = "The work was cut off, perhaps for lack of memory. The command line reads in batches."
_idle: list["_Worker"] = []
_is_worker = False


def in_worker(task: Callable[[], Answer]) -> Answer:
    """The task and its answer must pickle. If the listener to progress raises, the task stops."""
    if _is_worker:
        return task()
    worker = _take()
    try:
        answer: Answer
        error, answer = worker.run(task)
    except BaseException as stopped:
        worker.stop()
        if isinstance(stopped, EOFError | ConnectionError):
            raise InputError(_KILLED, code="worker_killed") from None
        raise
    _idle.append(worker)
    if error:
        raise error
    return answer


def start_one() -> None:
    """So that the first visitor does not wait for the libraries to load."""
    _idle.append(_Worker())


def _take() -> "_Worker":
    try:
        while not (worker := _idle.pop()).process.is_alive():
            worker.stop()
    except IndexError:
        return _Worker()
    return worker


class _Worker:
    def __init__(self) -> None:
        # A forked copy of a process with threads can deadlock.
        fresh = multiprocessing.get_context("spawn")
        self.pipe, theirs = fresh.Pipe()
        self.process = fresh.Process(target=_serve, args=(theirs,), daemon=True)
        self.process.start()
        theirs.close()

    def run(self, task: Callable[[], Any]) -> tuple[Exception | None, Any]:
        self.pipe.send(task)
        step: tuple[str, int, int | None] = ("Working", 0, None)
        while True:
            progress.tell(*step)
            if self.pipe.poll(_POLL_SECONDS):
                is_done, said = self.pipe.recv()
                if is_done:
                    return said[0], said[1]
                step = said

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


def _serve(pipe: Connection) -> None:
    global _is_worker
    _is_worker = True
    # Ctrl+C reaches the whole group of processes, and is for the server to act on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_follow_server, daemon=True).start()
    import_module("brierly.web.asking")
    sending = threading.Lock()

    def send(is_done: bool, *said: Any) -> None:
        with sending:
            pipe.send((is_done, said))

    with progress.reported_to(lambda *step: send(False, *step)):
        while True:
            try:
                send(True, None, pipe.recv()())
            except EOFError:
                return
            except InputError as error:
                send(True, error, None)
            except Exception:
                send(True, RuntimeError(traceback.format_exc()), None)


def _follow_server() -> None:
    """A server that is killed cannot stop its workers."""
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(0)
