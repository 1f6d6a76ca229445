"""Real processes: local workers, a Dask cluster on loopback, and deaths of either."""

import json
import multiprocessing
import operator
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing

import psutil
import pytest

from dust_engine.studies import cluster
from dust_engine.studies.job import Batch, Cancelled, Job, _Pace
from dust_engine.studies.plan import Plan
from dust_engine.studies.study import Study
from dust_engine.studies.sweep import Sweep
from dust_engine.studies.workers import LocalWorkers

STUDY = Study(
    "linear", {"run.ticks": 400}, vary={"filter.name": ["kalman", "pf"], "sensor.noise": [1, 2]}, repeats=4
)


def tables(workers, study=STUDY, on_progress=lambda _: None):
    sweep = Sweep(Plan(study))
    sweep.run(Job(workers, on_progress))
    assert not any(row.problem for row in sweep.rows())
    return sweep.tables()


def until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.fixture(scope="module")
def one_worker():
    with closing(LocalWorkers(1)) as workers:
        yield workers


@pytest.fixture(scope="module")
def expected(one_worker):
    return tables(one_worker)


def test_two_workers_give_the_same_tables_though_one_is_killed(expected):
    others, killed = set(multiprocessing.active_children()), []

    def kill_one(job):
        if job.done == 2:
            killed.append(next(iter(set(multiprocessing.active_children()) - others)))
            killed[0].kill()

    with closing(LocalWorkers(2)) as workers:
        assert tables(workers, on_progress=kill_one) == expected
    assert killed and set(multiprocessing.active_children()) == others


def test_a_killed_sweep_leaves_no_worker_and_resumes_to_the_same_tables(expected, dustlab, tmp_path):
    words, journal = [*STUDY.command().split()[1:], "--out", str(tmp_path)], tmp_path / "runs.jsonl"
    with subprocess.Popen([sys.executable, "-m", "dust_app", *words, "--workers=1"]) as process:
        try:
            until(lambda: journal.exists() and journal.read_text().count("\n") > 2)
            children = psutil.Process(process.pid).children()
        finally:
            process.kill()
    assert children and not (tmp_path / "cells.csv").exists()

    def ended(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    until(lambda: all(map(ended, children)))
    dustlab(*words)
    assert {name: (tmp_path / name).read_bytes() for name in expected} == expected
    assert journal.read_text().count('"result"') <= 17


def test_batches_take_turns(one_worker):
    order, nap = [], (operator.call, time.sleep)
    stops = [one_worker.start(Batch(*nap, [0.02] * 50, lambda _: order.append("long")))]
    stops.append(one_worker.start(Batch(*nap, [0.02] * 3, lambda _: order.append("short"))))
    until(lambda: order.count("short") == 3)
    assert 2 <= order.count("long") < 25
    until(lambda: len(order) == 53)
    for stop in stops:
        stop()


def test_an_error_is_an_outcome(one_worker):
    outcomes = dict(Job(one_worker).map(operator.truediv, 1, [2, 0]))
    assert outcomes[0].value == 0.5 and "ZeroDivisionError" in outcomes[1].problem


def test_cancel_and_the_time_limit_end_a_task_that_is_running():
    with closing(LocalWorkers(1)) as workers:
        job = Job(workers)
        threading.Timer(0.2, job.cancel).start()
        with pytest.raises(Cancelled):
            list(job.map(operator.call, time.sleep, [3600]))
    with closing(LocalWorkers(1, longest=0.2)) as workers:
        assert "past the limit" in dict(Job(workers).map(operator.call, time.sleep, [3600]))[0].problem


def test_time_left_knows_that_some_tasks_cost_more(monkeypatch):
    clock = iter([0, 5, 5.5])  # two workers
    monkeypatch.setattr("dust_engine.studies.job.time", type("Clock", (), {"monotonic": lambda: next(clock)}))
    pace = _Pace(["cheap", "dear"] * 5)
    *_, left = (pace.seconds_left(*done) for done in [("cheap", 1), ("dear", 10), ("cheap", 1)])
    assert left == pytest.approx((3 * 1 + 4 * 10) / 2)


def test_a_dask_cluster_gives_the_same_tables_without_our_files_and_after_losing_a_worker(
    expected, one_worker, walks, tmp_path
):
    pytest.importorskip("distributed")
    with ExitStack() as stack:

        def start(*words):
            words = [sys.executable, "-m", "dask", *words, "--host=127.0.0.1", "--no-dashboard"]
            process = stack.enter_context(subprocess.Popen(words, cwd=tmp_path, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        where = tmp_path / "scheduler.json"
        start("scheduler", "--port=0", "--dashboard-address=127.0.0.1:0", f"--scheduler-file={where}")
        one = (
            "worker",
            f"--scheduler-file={where}",
            "--no-nanny",
            "--nthreads=2",
            f"--local-directory={tmp_path}",
        )
        doomed, _ = start(*one), start(*one)
        until(lambda: where.exists() and where.read_text().rstrip().endswith("}"))
        workers = stack.enter_context(closing(cluster.Cluster(json.loads(where.read_text())["address"])))
        assert tables(workers, on_progress=lambda job: job.done == 2 and doomed.kill()) == expected

        study = Study("station", {"filter.members": 8}, [str(walks)], {"data.every": [0.4, 2]}, repeats=2)
        local, sweep = tables(one_worker, study), Sweep(Plan(study))
        sweep.run(Job(workers, lambda _: walks.unlink(missing_ok=True)))
        assert sweep.tables() == local


def test_a_missing_dask_and_a_silent_scheduler_are_named(dustlab, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    command = "sweep linear --vary sensor.noise=1 --scheduler"
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        assert "No Dask scheduler answers" in dustlab(command, f"tcp://127.0.0.1:{ours.getsockname()[1]}")
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert "dustlab[dask]" in dustlab(command, f"tcp://127.0.0.1:{ours.getsockname()[1]}")
