import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
import psutil
import pytest
from threadpoolctl import threadpool_info

from shortlist.competition.errors import InputError
from shortlist.competition.simulated.hahow import write_demo
from shortlist.execution import cluster, workers
from shortlist.execution.cluster import join_cluster, start_cluster
from tests.contests import CONTESTS
from tests.pipeline.contests import HOLDOUTS, write_contest

TRACKS = "seen-course", "seen-subgroup"
SMALL = "ranker.trees=5", "ranker.min_leaf=5", "ranker.windows=1"
FEW_SOURCES = "--set", "sources=repurchase,covisit,rp3beta"
WITHOUT_SHORTLIST = "import sys; sys.modules['shortlist'] = None"
WITH_OTHER_CODE = "from shortlist.execution.provenance import versions; versions()['numpy'] = '0'"


@dataclass
class Lab:
    """A scheduler process, and the worker processes that a test adds to it."""

    folder: Path
    stack: ExitStack

    def __post_init__(self):
        from distributed import Client  # slow to import, and the quick tests do without it

        file = self.folder / "scheduler.json"
        self.scheduler = self._start(
            WITHOUT_SHORTLIST, "scheduler", "--port", "0", "--scheduler-file", str(file)
        )
        until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        self.client = self.stack.enter_context(Client(self.address, set_as_default=False))

    def add_worker(self, prelude="pass"):
        before = set(self.client.nthreads())
        options = "--no-nanny", "--nthreads", "1", "--memory-limit", "0"
        process = self._start(prelude, "worker", self.address, *options)
        until(lambda: set(self.client.nthreads()) - before)
        return process

    def deliveries(self):
        names = self.client.run_on_scheduler(
            lambda dask_scheduler: [*dask_scheduler.worker_plugins]
        )
        return [name for name in names if name.startswith("Client")]

    def _start(self, prelude, role, *options):
        code = f"{prelude}; from distributed.cli.dask_{role} import main; main()"
        local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        process = subprocess.Popen(
            [sys.executable, "-c", code, *options, *local],
            cwd=self.folder,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "2", "TMPDIR": str(self.folder)},
        )
        self.stack.callback(process.wait)
        self.stack.callback(process.kill)
        return process


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.fixture(scope="module")
def shared_lab(tmp_path_factory):
    with ExitStack() as stack:
        yield Lab(tmp_path_factory.mktemp("lab"), stack)


@pytest.fixture
def lab(shared_lab):
    """With no workers."""
    with ExitStack() as shared_lab.stack:
        yield shared_lab
    until(lambda: not shared_lab.client.nthreads())


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    write_demo(folder, users=300, courses=20)
    return folder


@pytest.fixture
def track(cli, data, tmp_path, monkeypatch):
    """Each call has a cache of its own, and gives its outcome and its files."""
    monkeypatch.setattr(workers, "BLOCK_USERS", 64)
    outs = (tmp_path / f"out-{number}" for number in count())

    def run(*options, names=TRACKS, data=data):
        out, settings = next(outs), [f"--set={setting}" for setting in SMALL]
        outcome = cli("track", *names, "--data", data, "--out", out, *settings, *options)
        paths = [*out.glob("runs/*/**/*.csv"), *out.glob("runs/*/scores.json")]
        return outcome, {path.relative_to(out).parts[2:]: path.read_bytes() for path in paths}

    return run


@pytest.mark.slow
def test_clusters_write_the_files_of_one_process_even_if_a_worker_is_killed(track, lab):
    from distributed import WorkerPlugin

    _, expected = track()
    assert len(expected) == 5  # two tracks, two passes, and the scores

    outcome, files = track("--workers", 1)
    assert files == expected
    assert all(line.startswith(("[", "warning: ")) for line in outcome.err.splitlines())

    class DieOnThirdBlock(WorkerPlugin):
        started = 0

        def transition(self, key, start, finish, **_):
            self.started += finish == "executing"
            if self.started == 3:
                os.kill(os.getpid(), signal.SIGKILL)

    victim = lab.add_worker()
    lab.client.run(lambda dask_worker: dask_worker.plugins.update(die=DieOnThirdBlock()))
    survivor = lab.add_worker()
    outcome, files = track("--scheduler", lab.address)
    # Only this run's blocks can have set off the kill, and one of them was under way.
    assert (victim.poll(), survivor.poll()) == (-signal.SIGKILL, None)
    assert files == expected
    assert all(line.startswith(("[", "warning: ")) for line in outcome.err.splitlines())


@pytest.mark.slow
def test_a_cluster_writes_the_files_of_one_process_with_every_holdout(track, lab, tmp_path):
    lab.add_worker()
    for holdout in HOLDOUTS:
        contest = {"names": ["next"], "data": write_contest(tmp_path / holdout, holdout)}
        _, expected = track(*FEW_SOURCES, **contest)
        assert len(expected) == 3
        assert track(*FEW_SOURCES, "--scheduler", lab.address, **contest)[1] == expected, holdout


@pytest.mark.slow
def test_a_cluster_writes_the_files_of_one_process_with_grades_and_side_tables(
    track, lab, tmp_path
):
    lab.add_worker()
    for name in "graded", "graded_kinds", "side_tables":
        contest = {"names": ["main"], "data": CONTESTS[name]().write(tmp_path / name)}
        _, expected = track("--effort", "quick", **contest)
        assert len(expected) == 3
        assert track("--effort", "quick", "--scheduler", lab.address, **contest)[1] == expected, (
            name
        )


@pytest.mark.slow
def test_a_local_cluster_listens_on_loopback_only_and_restarts_a_lost_worker():
    def listening():
        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        sockets = [found for process in processes for found in process.net_connections()]
        return {found.laddr for found in sockets if found.status == psutil.CONN_LISTEN}

    before, threads = listening(), os.environ.get("OMP_NUM_THREADS")
    with start_cluster(1) as local:
        opened = listening() - before
        results = local.map(lambda block: (block, os.getpid()), range(10))
        _, first = next(results)
        os.kill(first, signal.SIGKILL)
        blocks, pids = zip(*results, strict=True)
    assert len(opened) >= 5  # scheduler, nanny, worker, and two HTTP servers
    assert {address.ip for address in opened} == {"127.0.0.1"}
    assert blocks == tuple(range(1, 10))
    assert pids[-1] != first
    assert os.environ.get("OMP_NUM_THREADS") == threads


@pytest.mark.slow
def test_a_task_reaches_each_worker_once_and_outlives_them_all(lab):
    class Counter:
        model, calls = np.ones(2_000_000), 0

        def __call__(self, block):
            self.calls += 1
            blas = {found["num_threads"] for found in threadpool_info()}
            return block, os.getpid(), self.calls, blas

    first, blocks = lab.add_worker(), iter(range(12))
    with join_cluster(lab.address) as joined:
        results = joined.map(Counter(), blocks)
        assert next(results) == (0, first.pid, 1, {1})
        assert blocks.__length_hint__() == 9
        first.kill()
        late = lab.add_worker()
        rest = list(results)
        assert lab.deliveries() == []
        with pytest.raises(ZeroDivisionError):
            list(joined.map(lambda block: 1 / block, [0]))
    assert [result[:2] for result in rest] == [(block, late.pid) for block in range(1, 12)]
    assert sorted(result[2] for result in rest) == list(range(1, 12))


@pytest.mark.slow
def test_a_run_that_vanishes_leaves_no_models_behind(lab):
    lab.add_worker()
    with join_cluster(lab.address) as joined:
        results = joined.map(abs, range(9))
        next(results)
        assert len(lab.deliveries()) == 1
    until(lambda: not lab.deliveries())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("prelude", "fault"),
    [(WITHOUT_SHORTLIST, "can't import Shortlist"), (WITH_OTHER_CODE, "has other source")],
)
def test_a_worker_without_our_code_is_refused_whenever_it_joins(lab, track, prelude, fault):
    good = lab.add_worker()
    with join_cluster(lab.address) as joined:
        good.kill()
        lab.add_worker(prelude)
        with pytest.raises(InputError, match=f"worker at tcp://127.0.0.1:.* {fault}"):
            list(joined.map(abs, [1]))
    outcome, _ = track("--scheduler", lab.address)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert fault in outcome.err


@pytest.mark.slow
def test_a_cluster_with_no_workers_is_an_error_at_the_start_or_later(lab, track, monkeypatch):
    monkeypatch.setattr(cluster, "WORKER_SECONDS", 0.2)
    outcome, _ = track("--scheduler", lab.address)
    assert outcome.status == 2
    assert "no workers" in outcome.err

    lab.add_worker()
    with join_cluster(lab.address) as joined:
        monkeypatch.setattr(cluster, "MAX_TASK_BYTES", 1000)
        with pytest.raises(InputError, match="Dask can send 1,000"):
            list(joined.map(bytes(1000).count, [0]))
        with pytest.raises(InputError, match="no workers"):
            list(joined.map(os._exit, [1]))


@pytest.mark.slow
def test_a_scheduler_lost_part_way_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 2)
    with ExitStack() as stack:
        lab = Lab(tmp_path, stack)
        lab.add_worker()
        lab.client.close()
        joined = stack.enter_context(join_cluster(lab.address))
        results = joined.map(abs, range(9))
        next(results)
        lab.scheduler.kill()
        with pytest.raises(InputError, match="lost the scheduler"):
            list(results)
        until(lambda: joined.client.status == "closed")
        with pytest.raises(InputError, match="lost the scheduler"):
            list(joined.map(abs, [1]))


@pytest.mark.slow
def test_an_unreachable_scheduler_gets_one_line(track, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"tcp://127.0.0.1:{server.getsockname()[1]}"
    outcome, _ = track("--scheduler", address)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert f"can't reach a Dask scheduler at '{address}'" in outcome.err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (("--workers", 2, "--scheduler", "unused"), "Keep one of them"),
        (("--workers", 0), "choose 1 to"),
        (("--scheduler", "tcp://127.0.0.1:port"), "tcp://HOST:PORT"),
    ],
)
def test_bad_options_get_one_line(track, options, advice):
    outcome, _ = track(*options)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert advice in outcome.err


def test_a_missing_extra_gets_one_line(track, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    outcome, _ = track("--workers", 2)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert 'pip install ".[cluster]"' in outcome.err


UNGUARDED = """
from shortlist.execution.cluster import start_cluster

def double(number):
    return 2 * number

print("started")
with start_cluster(2) as local:
    print(*local.map(double, [1, 2]))
    local.client.restart()
    print(*local.map(double, [3]))
print(__spec__)
"""


@pytest.mark.slow
def test_a_script_needs_no_main_guard_and_runs_once_even_if_workers_restart(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(UNGUARDED)
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    done = subprocess.run(
        [sys.executable, script], env=environment, capture_output=True, text=True, timeout=300
    )
    assert done.stdout.splitlines() == ["started", "2 4", "6", "None"], done.stderr
