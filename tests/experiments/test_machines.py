"""Real machines: two runs at once, full disks, files cut short, killed processes and shared caches."""

import errno
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path

import psutil
import pytest
from filelock import FileLock

import clutrr_lib as cl
from clutrr_lib.cli import main
from clutrr_lib.storage import LOCK, atomic, cache_folder, clear_leftovers, is_running

SMOKE = {"preset": "smoke", "progress": False}
CLUTRR = [sys.executable, "-m", "clutrr_lib.cli"]


def wait_for(condition):
    for _ in range(1800):
        if condition():
            return
        time.sleep(0.1)
    pytest.fail("It never happened.")


@contextmanager
def started(*arguments):
    process = subprocess.Popen([*CLUTRR, *map(str, arguments)], stdout=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def cut_short(path):
    path.write_bytes(path.read_bytes()[:200])


def test_a_second_run_is_refused_a_folder_that_is_in_use(small, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "started.json").write_text(json.dumps({"format": 2, "key": "another"}))
    with FileLock(tmp_path / "run" / LOCK), pytest.raises(cl.ClutrrError, match="Another run is training"):
        cl.train("gin", small, out=tmp_path / "run", **SMOKE)


@pytest.mark.slow
def test_of_runs_started_together_like_ones_share_the_folder_and_others_are_refused(small, tmp_path):
    cl.save(small, tmp_path / "data")
    command = [*CLUTRR, "train", "lstm-mean", tmp_path / "data", "--preset", "smoke", "--json"]
    command += ["--epochs", "60", "--set", "patience=60", "--resume", "--out", tmp_path / "run", "--seed"]
    processes = [subprocess.Popen([*command, seed], stdout=subprocess.PIPE) for seed in "001"]
    reports = [process.communicate()[0] for process in processes]
    seed = cl.load_run(tmp_path / "run").record["seed"]
    assert [process.returncode for process in processes] == ([2, 2, 0] if seed else [0, 0, 2])
    assert reports[0] == reports[1]


def test_a_checkpoint_or_weights_of_another_run_are_refused(small, tmp_path, interrupt):
    options = SMOKE | {"epochs": 3}
    for seed in (0, 1):
        interrupt("gin", small, after=1, seed=seed, out=tmp_path / str(seed), **options)
    shutil.copy(tmp_path / "0" / "checkpoint-0.pt", tmp_path / "1")
    with pytest.raises(cl.ClutrrError, match="belongs to another run"):
        cl.train("gin", small, seed=1, out=tmp_path / "1", resume=True, **options)
    first, second = (cl.train("gin", small, seed=seed, **SMOKE).folder for seed in (0, 1))
    shutil.copy(first / "weights.pt", second)
    with pytest.raises(cl.ClutrrError, match="belongs to another run"):
        cl.load_run(second).predict(small.test)


@pytest.mark.parametrize("out", [None, "mine"])
@pytest.mark.parametrize("file", ["weights.pt", "predictions.json", "run.json"])
def test_a_run_with_a_file_cut_short_is_made_again(small, tmp_path, file, out):
    first = cl.train("gin", small, out=out and tmp_path / out, **SMOKE)
    answers = list(first.predictions.prediction)
    cut_short(first.folder / file)
    with pytest.warns(match="damaged, so it is made again"):
        again = cl.train("gin", small, out=out and tmp_path / out, resume=True, **SMOKE)
    assert again.predict(small.test) == list(again.predictions.prediction) == answers


def test_a_sweeps_record_cut_short_is_made_again(tmp_path):
    options = SMOKE | {"models": ["counting"], "seeds": 1, "out": tmp_path / "out"}
    cl.sweep("sound", **options)
    [record] = (tmp_path / "out").iterdir()
    whole = record.read_text()
    cut_short(record)
    with pytest.raises(cl.ClutrrError, match="run its sweep again"):
        cl.results(tmp_path / "out")
    assert list(cl.sweep("sound", dry_run=True, **options).status) == ["to do"]
    assert list(cl.sweep("sound", **options).status) == ["done"] and record.read_text() == whole


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda record: record.update(seed="0"), "its 'seed' is '0'"),
        (lambda record: record.pop("fingerprint"), "no 'fingerprint'"),
        (lambda record: record["scores"][0].update(correct=11), "impossible"),
        (lambda record: record["scores"][0].pop("rows"), "lacks some of its counts"),
        (lambda record: record["settings"].update(epochs=0), "settings are not valid"),
    ],
)
def test_runs_and_sweeps_share_one_validator(small, tmp_path, edit, message):
    folder = cl.train("counting", small).folder
    record = json.loads((folder / "run.json").read_text())
    edit(record)
    for path in (folder / "run.json", tmp_path / "record.json"):
        path.write_text(json.dumps(record))
    for read in (lambda: cl.load_run(folder), lambda: cl.results(tmp_path)):
        with pytest.raises(cl.ClutrrError, match=message):
            read()


@pytest.mark.parametrize(
    ("number", "advice"), [(errno.ENOSPC, "Free some space"), (errno.EACCES, "Set CLUTRR_CACHE")]
)
def test_a_full_disk_or_anothers_cache_is_one_clear_line(
    small, tmp_path, monkeypatch, capsys, number, advice
):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    cl.save(small, tmp_path / "data")
    command = ["train", "counting", str(tmp_path / "data")]
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", refuse)
        assert main(command) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert os.strerror(number) in line and advice in line
    assert main(command) == 0


@pytest.mark.parametrize("refusals", [2, 99])
def test_a_file_that_another_program_holds_is_tried_again(tmp_path, monkeypatch, refusals):
    path, rename, tries = tmp_path / "marks.csv", Path.replace, []
    path.write_text("old")

    def held(*paths):
        tries.append(1)
        if len(tries) <= refusals:
            raise PermissionError(errno.EACCES, "Access is denied")
        rename(*paths)

    monkeypatch.setattr(Path, "replace", held)
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    refused = pytest.raises(cl.ClutrrError, match="has it open") if refusals == 99 else nullcontext()
    with refused, atomic(path) as temporary:
        temporary.write_text("new")
    assert path.read_text() == ("old" if refusals == 99 else "new")


@pytest.mark.slow
def test_the_workers_of_a_killed_sweep_end(tmp_path):
    options = ["--preset", "smoke", "--jobs", 2, "--epochs", 10**5, "--set", f"patience={10**5}"]
    with started("sweep", "sound", "--models", "gat", "--out", tmp_path / "out", *options) as sweep:
        wait_for(lambda: len(list(cache_folder("runs").glob("*/checkpoint-0.pt"))) == 2)
        workers = psutil.Process(sweep.pid).children(recursive=True)
    assert len(workers) >= 2
    wait_for(lambda: not any(is_running(worker.pid) for worker in workers))


def test_only_a_killed_writers_temporary_files_are_cleared(small, tmp_path):
    folder = tmp_path / "data"
    with started("generate", "--train_rows", 10**6, "--output_dir", folder):
        wait_for(lambda: list(folder.glob(".*.tmp")))
        clear_leftovers(folder)
        assert list(folder.glob(".*.tmp"))
    cl.save(small, folder)
    assert not list(folder.glob(".*"))


def test_the_cache_is_listed_and_cleared_by_kind_and_age(small, capsys):
    def cache(*words):
        assert main(["cache", *words, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    old, new, busy = (cl.train("counting", small, seed=seed).folder for seed in range(3))
    for file in old.iterdir():
        os.utime(file, (0, time.time() - 10 * 24 * 3600))
    features, notes = cache_folder("features") / f"{'a' * 32}.pt", cache_folder("runs") / "my notes"
    features.parent.mkdir()
    features.write_bytes(b"12345")
    notes.mkdir()
    listed = {Path(entry["path"]): entry for entry in cache("list")["entries"]}
    assert listed.keys() == {old, new, busy, features}
    assert (listed[features]["bytes"], round(listed[old]["days"])) == (5, 10)

    cache("clear", "--older-than", "7")
    assert (old.exists(), new.exists()) == (False, True)
    with FileLock(busy / LOCK):
        assert cache("clear", "--kind", "runs")["kept"] == [str(busy)]
    assert (new.exists(), busy.exists(), features.exists(), notes.exists()) == (False, True, True, True)
