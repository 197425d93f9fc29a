"""The commands that look at the cache and tidy it: stats, list, show, prune, verify and clear."""

import os
import time

import pytest
from harness import POSE_AS_POCL, PROBE, kernel

pytestmark = pytest.mark.quick

COUNTERS = ["hits", "misses", "bypassed", "errors", "entries", "bytes"]
DAY = 24 * 3600


def age(path, seconds):
    os.utime(path, (time.time() - seconds,) * 2)


def three_entries(box):
    """Their files, last used 10, 20 and 30 days ago."""
    box.probe("programs=3", "build=kernel.cl", env={"FAKECL_PADDING": 10_000})
    files = sorted(box.cache.rglob("*.entry"))
    for days, path in zip([10, 20, 30], files, strict=True):
        age(path, days * DAY)
    return files


def listed(box):
    return [entry["key"] for entry in box.clkiln("list", "--json").json()]


@pytest.mark.parametrize("command", ["stats", "list", "prune", "verify", "clear"])
def test_a_missing_cache_is_empty_and_stays_missing(box, command):
    box.clkiln(command)
    box.clkiln(command, "--json").json()
    assert not box.cache.exists()


@pytest.mark.parametrize("command", ["stats", "list", "explain", "prune", "verify", "clear"])
def test_a_folder_that_others_can_write_is_refused(box, command):
    (entry, *_) = three_entries(box)
    (box.cache / "v1").chmod(0o777)
    assert "other users" in box.clkiln(command, status=1).stderr
    assert entry.exists()


def test_stats_counts_by_tier_and_reason(box):
    box.write("time.cl", kernel("sizeof __DATE__"))
    box.probe(env={"FAKECL_ON_COMPILE": 200})
    box.probe("contexts=3", "build=kernel.cl", "contexts=1", "build=time.cl")
    stats = box.stats()
    size = next(box.cache.rglob("*.entry")).stat().st_size
    assert [stats[name] for name in COUNTERS] == [3, 1, 1, 0, 1, size]
    assert stats["hits_by_tier"] == {"memory": 2, "disk": 1, "remote": 0}
    assert stats["bypassed_by_reason"] == {"time-macro": 1}
    assert stats["seconds_saved"] == 0  # An unknown driver may have a cache of its own.
    lines = [line.split() for line in box.clkiln("stats").stdout.splitlines()]
    assert ["Hits", "3", "60.0%"] in lines
    assert ["memory", "2"] in lines


def test_zero_resets_the_counters_and_keeps_the_entries(box):
    box.probe()
    box.clkiln("stats", "--zero")
    assert box.probe().compiles == 0
    stats = box.stats()
    assert (stats["hits"], stats["misses"], stats["entries"]) == (1, 0, 1)


def test_list_puts_the_most_recently_used_first_and_uses_none(box):
    files = three_entries(box)
    assert listed(box) == [path.stem for path in files]
    rows = box.clkiln("list").stdout.splitlines()[1:]
    for row, path, days in zip(rows, files, [10, 20, 30], strict=True):
        assert row.startswith(path.stem[:12])
        assert f"{days} days ago" in row


def test_show_describes_an_entry_from_the_start_of_its_key(box):
    box.write("kernel.cl", kernel(before="#warning mind the gap"))
    box.probe("options=-DN=3", "build=kernel.cl", env={"FAKECL_DEVICES": "Card 9"})
    (key,) = listed(box)
    entry = box.clkiln("show", key[:5].upper(), "--json").json()
    assert (entry["key"], entry["kernels"], entry["device"]) == (key, ["answer"], "Card 9")
    assert "mind the gap" in entry["log"]
    text = box.clkiln("show", key).stdout
    assert all(part in text for part in ["answer", "Card 9", "-DN=3", "mind the gap"])


def test_show_refuses_a_key_that_is_unknown_ambiguous_or_malformed(box):
    box.probe("programs=17", "build=kernel.cl")
    digits = [key[0] for key in listed(box)]
    assert "more digits" in box.clkiln("show", max(digits, key=digits.count), status=1).stderr
    assert "no entry" in box.clkiln("show", "0" * 64, status=1).stderr
    assert "not a key" in box.clkiln("show", "../x", status=2).stderr


def test_prune_to_a_size_removes_the_least_recently_used(box):
    files = three_entries(box)
    size = files[2].stat().st_size
    assert box.clkiln("prune", "--json", "--max-size=0").json()["removed_entries"] == 0
    removed = box.clkiln("prune", "--json", f"--max-size={size * 5 // 2}").json()
    assert removed == {"removed_entries": 1, "removed_bytes": size}
    assert [path.exists() for path in files] == [True, True, False]


def test_prune_by_age_needs_a_unit(box):
    files = three_entries(box)
    assert "no unit" in box.clkiln("prune", "--older-than", "15", status=2).stderr
    assert "2 entries" in box.clkiln("prune", "--older-than", "15d").stdout
    assert [path.exists() for path in files] == [True, False, False]


@pytest.mark.parametrize(
    "damage",
    [
        lambda own, other: b"",
        lambda own, other: own[:-1],
        lambda own, other: own[:500] + bytes([own[500] ^ 1]) + own[501:],
        lambda own, other: other,
    ],
    ids=["empty", "cut", "flipped", "misnamed"],
)
def test_verify_finds_and_removes_damage_and_nothing_else(box, damage):
    bad, *good = three_entries(box)
    bad.write_bytes(damage(bad.read_bytes(), good[0].read_bytes()))
    assert "run clkiln verify" in box.clkiln("list").stderr
    assert bad.stem in box.clkiln("verify", "--dry-run", status=1).stdout
    report = box.clkiln("verify", "--json").json()
    assert report["checked"] == 3
    assert [(each["key"], each["removed"]) for each in report["damaged"]] == [(bad.stem, True)]
    assert sorted(box.cache.rglob("*.entry")) == good
    assert "none damaged" in box.clkiln("verify").stdout


def test_verify_covers_recordings_and_pending_tasks(box):
    box.probe(env={"CLKILN_RECORD": "1"})
    recording = next(box.cache.rglob("*.recording"))
    assert box.clkiln("verify", "--json").json() == {"checked": 2, "damaged": []}
    recording.write_bytes(recording.read_bytes()[:-1])
    task = box.write(box.cache / f"v1/pending/{'0' * 64}.capture", "damaged")
    damaged = box.clkiln("verify", "--json").json()["damaged"]
    assert [each["what"] for each in damaged] == ["recording", "task"]
    assert (recording.exists(), task.exists()) == (False, False)


def test_clear_drops_entries_pending_tasks_and_litter_but_not_counters(box):
    box.probe()
    gate = box.gate()
    waiting = box.start(PROBE, "build=kernel.cl", f"gate={gate}", env=POSE_AS_POCL)
    gate.wait()
    litter = box.write(box.cache / "v1/tmp/0123456789abcdef.tmp", "")
    age(litter, DAY)
    assert box.stats()["pending"] == 1
    assert box.clkiln("clear", "--json").json()["removed_entries"] == 1
    gate.open()
    waiting.finish()
    stats = box.stats()
    assert [stats[name] for name in ["entries", "bytes", "pending", "misses"]] == [0, 0, 0, 2]
    assert not litter.exists()


@pytest.mark.parametrize("command", [["clear"], ["prune", "--max-size=1"], ["verify"]])
def test_only_clkiln_s_own_files_are_removed(box, command):
    box.env["CLKILN_DIR"] = box.work
    box.probe()
    entry = next(box.work.rglob("*.entry"))
    entry.write_bytes(b"damaged")
    names = ["notes.txt", "old.tmp", entry.name, "v1/notes", "v1/tmp/notes", "v1/locks/notes"]
    others = [box.write(name, "mine") for name in [*names, entry.with_name("photo.entry")]]
    for path in others:
        age(path, 400 * DAY)
    box.clkiln(*command)
    assert not entry.exists()
    assert [path for path in others if not path.exists()] == []
