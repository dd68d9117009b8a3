import json
import os
import subprocess
import sys

import pytest
from ase.build import bulk
from ase.constraints import FixAtoms
from hypothesis import given
from hypothesis import strategies as st

from matloop.errors import MatloopError
from matloop.store.cache import Cache
from matloop.store.calculation import Request, Result
from matloop.store.candidate import Candidate
from matloop.store.files import atomic
from matloop.store.keys import digest
from matloop.store.ledger import SNAPSHOT_AFTER, Entry, Ledger
from matloop.store.locks import Busy, hold, holder
from matloop.store.structures import structure_from_json, structure_key, structure_to_json


def request(a=5.4, **method):
    return Request("relax", {"code": "test"} | method, {"cell": "full"}, bulk("Si", a=a))


@given(st.dictionaries(st.text(), st.integers(-999, 999)))
def test_a_digest_ignores_order_and_number_type(settings):
    assert digest(settings) == digest({k: float(v) for k, v in reversed(settings.items())})


def test_a_key_holds_the_physics_and_nothing_else():
    plain = request()
    named = request()
    named.structure.info["id"] = "renamed"
    guessed = Request("relax", plain.method, plain.options, plain.structure, guess=request(a=6))
    assert plain.key == named.key == guessed.key == request(a=5.4 + 1e-9).key
    followers = [Request("band_edges", plain.method, parent=p) for p in (plain, request(a=5.5))]
    others = [request(a=5.401), request(cutoff=40), *followers]
    assert len({plain.key, *(other.key for other in others)}) == 5


def test_moments_and_fixed_atoms_are_kept_and_are_physics():
    atoms = bulk("Fe", cubic=True)
    keys = {structure_key(atoms)}
    atoms.set_initial_magnetic_moments([2, -2])
    keys.add(structure_key(atoms))
    atoms.set_constraint(FixAtoms([1]))
    back = structure_from_json(json.loads(json.dumps(structure_to_json(atoms))))
    assert back.constraints[0].index.tolist() == [1]
    assert back.get_initial_magnetic_moments().tolist() == [2, -2]
    assert len(keys | {structure_key(back), structure_key(atoms)}) == 3


@pytest.mark.parametrize("count", [1, 20])
def test_results_come_back_and_a_truncated_record_is_a_miss(tmp_path, count):
    requests = [request(a=5 + n / 10) for n in range(count)]
    Cache(tmp_path).add({r: Result({"energy": -n}, r.structure) for n, r in enumerate(requests)})
    assert Cache(tmp_path).fetch(requests[-1]).values == {"energy": 1 - count}
    (record,) = tmp_path.rglob("*.zip")
    record.write_bytes(record.read_bytes()[:-30])
    assert Cache(tmp_path).fetch(requests[-1]) is None
    assert record.with_suffix(".damaged").exists()


def test_a_full_disk_leaves_the_old_file_and_no_part_of_the_new(tmp_path):
    (tmp_path / "record").write_text("old")
    with pytest.raises(OSError, match="No space"), atomic(tmp_path / "record") as file:
        file.write(b"new")
        os.dup2(os.open("/dev/full", os.O_WRONLY), file.fileno())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_group_can_write_all_that_goes_into_its_cache(tmp_path):
    tmp_path.chmod(0o2775)
    before = os.umask(0o077)
    try:
        Cache(tmp_path).add({request(): Result({"energy": 0})})
    finally:
        os.umask(before)
    assert all(path.stat().st_mode & 0o060 == 0o060 for path in tmp_path.rglob("*"))


def test_the_ledger_reads_the_same_through_its_snapshot(tmp_path):
    ledger = Ledger(tmp_path / "ledger", tmp_path / "snapshot")
    entries = [
        Entry(Candidate(f"={n}", str(n)), "o", "s", asked=("y",)) for n in range(SNAPSHOT_AFTER + 1)
    ]
    for entry in entries[:-1]:
        ledger.append([entry])
    ledger.events()
    ledger.append(entries[-1:])
    assert ledger.snapshot.exists()
    assert [Entry.from_json(event["entries"][0]) for event in ledger.events().values()] == entries


def test_a_record_from_a_newer_release_is_refused(tmp_path):
    (tmp_path / "00000000-a.json").write_text('{"format": 99, "entries": []}')
    with pytest.raises(MatloopError, match="newer"):
        Ledger(tmp_path, tmp_path / "snapshot").events()


def test_a_lock_names_its_holder_and_is_taken_over_when_it_dies(tmp_path):
    lock = tmp_path / "lock"
    code = "import sys, pathlib; from matloop.store.locks import hold\n"
    code += "with hold(pathlib.Path(sys.argv[1])): print(flush=True); input()"
    other = subprocess.Popen([sys.executable, "-c", code, lock], stdin=-1, stdout=-1)
    other.stdout.readline()
    with pytest.raises(Busy, match=f"process {other.pid}"), hold(lock):
        pass
    other.kill()
    other.wait()
    with hold(lock):
        assert str(os.getpid()) in holder(lock)
    assert not list(tmp_path.iterdir())


def test_a_holder_on_another_node_counts_until_it_falls_silent(tmp_path):
    lock = tmp_path / "lock"
    lock.write_text(f"{lock}|node17+|1|2")
    with pytest.raises(Busy, match="node17"), hold(lock):
        pass
    os.utime(lock, (0, 0))
    with hold(lock):
        assert "node17" not in holder(lock)
