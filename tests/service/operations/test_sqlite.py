"""SQLite's file on another machine, and on a disk that fills."""

import gzip
import io
import shutil
import sqlite3
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from netfit_service.db import Database
from netfit_service.db.schema import migrate
from netfit_service.db.sqlite_file import SqliteFile
from netfit_service.errors import StartupError
from tests.service.jobs.support import ended, submit, upload
from tests.service.processes import Server, eventually

MIB = 2**20
# The server gets two small disks that only it sees: one for the database and one for TMPDIR.
ON_SMALL_DISKS = """cd "$0" && mount -t tmpfs -o size=80m none data && cp netfit.db data &&
mount -t tmpfs -o size=16m none tmp && TMPDIR="$0/tmp" exec "$@" """


def write_as_an_earlier_release_on_a_newer_sqlite(path):
    with closing(Database(f"sqlite:///{path}")) as database:
        migrate(database)
    with closing(sqlite3.connect(path)) as raw:
        raw.executescript("PRAGMA auto_vacuum = NONE; VACUUM; PRAGMA writable_schema = ON")
        defaults = ["strftime('%s','now')", "unixepoch('subsec')"]
        raw.execute("UPDATE sqlite_master SET sql = replace(sql, ?, ?)", defaults)
        raw.commit()
        assert raw.execute("SELECT 1 FROM sqlite_master WHERE sql LIKE '%subsec%'").fetchall()


@pytest.fixture(scope="module")
def cramped(tmp_path_factory):
    """The server, and the folder with its disks as it sees them."""
    private = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"]).returncode:
        pytest.skip("A process cannot have mounts of its own here")
    folder = tmp_path_factory.mktemp("disks")
    for name in ("data", "tmp"):
        (folder / name).mkdir()
    write_as_an_earlier_release_on_a_newer_sqlite(folder / "netfit.db")
    under = [*private, "sh", "-c", ON_SMALL_DISKS, str(folder)]
    with Server(f"sqlite:///{folder}/data/netfit.db", under=under, slots=1) as server:
        yield server, Path(f"/proc/{server.process.pid}/root{folder}")


def noise(mebibytes):
    file, values = io.BytesIO(), np.random.default_rng(0).random((mebibytes * MIB // 80, 10))
    pl.DataFrame(values).write_parquet(file, compression="uncompressed")
    return file.getvalue()


def fill(disk):
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as file:
        while True:
            file.write(bytes(MIB))
    assert shutil.disk_usage(disk).free == 0


def test_a_file_from_a_newer_sqlite_takes_jobs(cramped):
    client = cramped[0].client
    ended(client, submit(client, upload(client), model={"hidden": [2]}))


def test_a_full_disk_is_named_and_deleting_frees_it(cramped):
    client, disk = cramped[0].client, cramped[1] / "data"
    file, stored = noise(10), []
    # While a reader holds the log, that may fill the disk first. A refusal empties it.
    for _ in range(20):
        if (answer := client.post("/v1/datasets", content=file)).is_success:
            stored.append(answer.json()["id"])
        elif len(stored) >= 4:
            break
    assert answer.status_code == 503, cramped[0].log()
    assert answer.json()["code"] == "database_unavailable"
    assert "database's disk is full" in answer.json()["detail"]
    fill(disk)
    # Small writes use up what room is left in the log and in the file.
    eventually(lambda: client.post("/v1/datasets", content=noise(1)).status_code == 503)
    fill(disk)
    eventually(
        lambda: client.post("/v1/datasets", content="x\n1\n2").status_code == 503, interval=0
    )

    size, kept = (disk / "netfit.db").stat().st_size, stored.pop()
    rows = client.get(f"/v1/datasets/{kept}/rows").json()
    for dataset_id in stored:
        assert client.delete(f"/v1/datasets/{dataset_id}").status_code == 204
    eventually(lambda: (disk / "netfit.db").stat().st_size < size - 20 * MIB, 20)
    assert client.get(f"/v1/datasets/{kept}/rows").json() == rows
    assert client.post("/v1/datasets", content=file).status_code == 201


def test_the_file_shrinks_once_a_reader_has_left(tmp_path):
    file = SqliteFile(path := tmp_path / "netfit.db", 1)
    file.set_modes()
    with closing(sqlite3.connect(path)) as writer, closing(sqlite3.connect(path)) as reader:
        writer.executescript(
            f"CREATE TABLE t AS SELECT randomblob({8 * MIB}); PRAGMA wal_checkpoint"
        )
        reader.executescript("BEGIN; SELECT count(*) FROM t")
        writer.executescript("DELETE FROM t")
        file.shrink()
        assert path.stat().st_size > 8 * MIB
        reader.rollback()
        eventually(lambda: path.stat().st_size < MIB, 20)


def test_a_full_temporary_folder_is_named(cramped):
    client = cramped[0].client
    large = b"x\n" + b"1.2345678\n" * 2 * MIB
    for body in (large, gzip.compress(large, 1)):
        answer = client.post("/v1/datasets", content=body)
        assert (answer.status_code, answer.json()["code"]) == (503, "temporary_disk_full")
        assert "TMPDIR" in answer.json()["detail"]
    assert f"{cramped[1].name}/tmp is full" in cramped[0].log()
    assert "No space left" not in cramped[0].log()
    upload(client)


def test_a_file_that_cannot_be_written_is_not_ready(tmp_path):
    # In a namespace that maps no user, even root must heed a file's mode.
    under, path = ["unshare", "--user"], tmp_path / "netfit.db"
    if not shutil.which("unshare") or subprocess.run([*under, "true"]).returncode:
        pytest.skip("A process cannot have a user namespace here")
    with Server(f"sqlite:///{path}", under=under, slots=0) as server:
        path.chmod(0o444)
        assert server.client.get("/readyz").json()["code"] == "database_unavailable"
        assert "netfit.db is read-only" in server.log()
        path.chmod(0o644)
        assert server.client.get("/readyz").is_success


def test_too_old_a_sqlite_is_refused_by_name(monkeypatch, tmp_path):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    with pytest.raises(StartupError, match=r"has SQLite 3\.34\.1, and netfit needs 3\.35"):
        Database(f"sqlite:///{tmp_path}/netfit.db")
