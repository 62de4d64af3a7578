import dataclasses
import json
import math
import os
import pickle
import stat
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from kinds import KINDS
from support import blobs

import canopies
from canopies._util.atomic import atomic_path

VERSION_1 = Path(__file__).parent / "fixtures" / "version1.canopies"
VERSION_2 = VERSION_1.with_stem("version2")
each_version = pytest.mark.parametrize(
    "fixture", [VERSION_1, VERSION_2], ids=lambda path: path.stem
)
POINTS = [(1, 1), (2, 1), (1, 2), (2, 2), (3, 3), (4, 4), (5, 4), (4, 5), (5, 5)]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.canopies"


def settings(result):
    return result.t1, result.t2, result.metric, result.seed, result.tight_metric


def rules(result):
    return result.order, result.members, result.inclusive


def sealed(body, version=2):
    return struct.pack("<8sIIQ", b"CANOPIES", version, zlib.crc32(body), len(body)) + body


@pytest.mark.parametrize("kind", KINDS)
def test_round_trip(kind, path):
    data, metric = KINDS[kind](200)
    result = canopies.cluster(data, metric=metric, distances=True)
    result.save(str(path))
    loaded = canopies.load(path)
    assert list(loaded) == list(result)
    assert settings(loaded) == settings(result)
    assert np.array_equal(loaded[-1].distances, result[-1].distances)


@pytest.mark.parametrize("data", [POINTS, np.zeros((0, 2))])
@pytest.mark.parametrize(
    "options", [{"seed": 2**64 - 1}, {"order": "input"}, {"tight_metric": "haversine_km"}]
)
def test_settings_survive(data, options, path):
    result = canopies.cluster(data, math.inf, 0.1, **options)
    result.save(path)
    assert canopies.load(path) == result
    assert settings(canopies.load(path)) == settings(result)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ("random", "all", False)),
        ({"order": "input", "members": "remaining"}, ("input", "remaining", False)),
        ({"order": range(9), "inclusive": np.True_}, ("given", "all", True)),
    ],
)
def test_the_rules_of_a_run_survive_a_file_and_a_pickle(options, expected, path):
    result = canopies.cluster(POINTS, 3, 2, **options)
    result.save(path)
    for copy in result, canopies.load(path), pickle.loads(pickle.dumps(result)):
        assert rules(copy) == expected


def test_a_metric_may_have_any_name(path):
    names = {"metric": "a name\nof over sixteen bytes", "tight_metric": "é" * 100_000}
    result = dataclasses.replace(canopies.cluster(POINTS, 3, 2), **names)
    result.save(path)
    assert settings(canopies.load(path)) == settings(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (b'{"metric": "cosine", "seed": 0, "novelty": 5}', "'novelty' as 5.*upgrade"),
        (b'{"metric": "cosine", "seed": 0, "order": "novel"}', "'order' as 'novel'.*upgrade"),
        (b'{"metric": "cosine", "seed": 0, "_memberships": 0}', "_memberships"),
        (b'{"metric": "cosine", "seed": true}', "'seed' as True"),
        (b'{"seed": 0}', "damaged: it gives no metric"),
        (b"[1]", "damaged"),
        pytest.param(b"[" * 100_000, "damaged", id="nested"),
    ],
)
def test_options_that_are_unknown_or_impossible_are_refused(options, message, path):
    raw = VERSION_2.read_bytes()
    path.write_bytes(sealed(raw[24:40] + options + raw[raw.index(b"\n", 40) :]))
    with pytest.raises(ValueError, match=message):
        canopies.load(path)


def test_file_is_about_nbytes(path):
    result = canopies.cluster(blobs(20_000, 2))
    result.save(path)
    assert path.stat().st_size == pytest.approx(result.nbytes, rel=0.1)


@each_version
def test_every_version_stays_readable(fixture):
    loaded = canopies.load(fixture)
    assert rules(loaded) == ((None,) * 3 if fixture == VERSION_1 else ("input", "all", False))
    assert settings(loaded) == (3.1, 2.1, "manhattan", None, None)
    assert [c.members.tolist() for c in loaded] == [[0, 1, 2, 3], [*range(1, 8)], [*range(4, 9)]]
    assert loaded.core_labels.tolist() == [0, 0, 0, 0, 1, 1, 2, 2, 2]
    assert loaded[0].distances.tolist() == [0, 1, 1, 2]


def test_the_documented_layout_decodes(path):
    result = canopies.cluster(blobs(500, 2), 2, 1)
    result.save(path)
    raw = path.read_bytes()
    assert raw == sealed(raw[24:])
    assert struct.unpack_from("<dd", raw, 24) == (2, 1)
    line, payload = raw[40:].split(b"\n", 1)
    expected = {"seed": 0, "order": "random", "members": "all", "inclusive": False}
    assert json.loads(line) == {"metric": "euclidean", **expected}
    n, k, _ = struct.unpack_from("<3Q", payload)
    sizes = struct.unpack_from(f"<{k}I", payload, 24 + 4 * k)
    bits = int.from_bytes(payload[24 + 8 * k + 4 * n :], "little")
    for canopy, size in zip(result, sizes, strict=True):
        low = (n // size).bit_length() - 1
        ones = [at for at in range(size + (n >> low)) if bits >> (size * low + at) & 1]
        rows = [(at - i) << low | bits >> (i * low) & (2**low - 1) for i, at in enumerate(ones)]
        assert rows == canopy.members.tolist()
        bits >>= 64 * math.ceil((size * low + size + (n >> low)) / 64)


@each_version
def test_every_cut_and_a_flipped_bit_in_every_byte_is_refused(fixture, path):
    whole = fixture.read_bytes()
    number = int.from_bytes(whole)
    cuts = [whole[:end] for end in range(len(whole))]
    flips = [(number ^ 1 << 8 * at + at % 8).to_bytes(len(whole)) for at in range(len(whole))]
    for damaged in [*cuts, *flips, whole + b"\0"]:
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"run\.canopies"):
            canopies.load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda raw: raw[:100], "cut short"),
        (lambda raw: b"", "cut short"),
        (lambda raw: raw[:8] + b"\3" + raw[9:], "version 3, newer .* upgrade"),
        (lambda raw: raw[:-1] + b"\1", "damaged"),
        (lambda raw: b"x,y\n1,2\n", "not a file that Canopies.save wrote"),
    ],
)
def test_the_error_names_the_cause(change, message, path):
    path.write_bytes(change(VERSION_1.read_bytes()))
    with pytest.raises(ValueError, match=message):
        canopies.load(path)


@each_version
def test_nonsense_under_a_right_checksum_is_refused_or_sound(fixture, path):
    whole, refused = fixture.read_bytes()[24:], 0
    changed = [whole[:at] + b"\xff" + whole[at + 1 :] for at in range(len(whole))]
    for body in changed + [whole[:end] for end in range(len(whole))]:
        path.write_bytes(sealed(body, version=int(fixture.stem[-1])))
        try:
            loaded = canopies.load(path)
        except ValueError:
            refused += 1
        else:
            assert sorted(row for canopy in loaded for row in canopy.core) == [*range(9)]
    assert refused > len(whole)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(path):
    def write_half():
        with atomic_path(path) as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


def test_errors_name_the_path_that_was_given(tmp_path):
    result = canopies.load(VERSION_1)
    with pytest.raises(FileNotFoundError, match=r"run\.canopies"):
        result.save(tmp_path / "missing" / "run.canopies")
    with pytest.raises(IsADirectoryError):
        result.save(tmp_path)


@posix_only
def test_permissions_are_normal_or_kept_and_links_are_followed(path, tmp_path):
    result, plain, link = canopies.load(VERSION_1), tmp_path / "plain", tmp_path / "link"
    plain.touch()
    result.save(path)
    assert path.stat().st_mode == plain.stat().st_mode
    plain.chmod(0o600)
    link.symlink_to(plain)
    result.save(link)
    assert link.is_symlink()
    assert canopies.load(plain) == result
    assert stat.S_IMODE(plain.stat().st_mode) == 0o600


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() != 0, reason="needs root")
def test_a_replaced_file_keeps_its_owner(path):
    path.touch()
    os.chown(path, 1234, 5678)
    canopies.load(VERSION_1).save(path)
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)


@posix_only
def test_a_pipe_is_written_to_and_not_replaced(path):
    os.mkfifo(path)
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        canopies.load(VERSION_2).save(path)
        assert reader.read() == VERSION_2.read_bytes()
    assert path.is_fifo()
