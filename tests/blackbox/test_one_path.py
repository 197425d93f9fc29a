"""The layer, the library and `warm` make the same entries, with the same trust."""

import os
import sys
from collections import Counter
from pathlib import Path

import pytest
from harness import BUILD, POSE_AS_NVIDIA, POSE_AS_POCL, kernel
from harness.fleet import Fleet, mock, patient, without_notes

HERE = Path(__file__).parent

# How many entries the client makes for each kind, and how many of those are links.
ENTRIES = {"build": 2, "compile": 4, "link": 6, "link-library": 8}
LINKS = {"link": 2, "link-library": 4}
MAKERS = {kind: ["layer", "warm"] for kind in ENTRIES} | {
    "build": ["layer", "library", "fill", "warm"]
}
CASES = [(maker, kind) for kind, makers in MAKERS.items() for maker in makers]
POSES = {"plain": {}, "as-pocl": POSE_AS_POCL, "as-nvidia": POSE_AS_NVIDIA}


class Server:
    """An HTTP remote that counts how often it is asked for each key."""

    def __init__(self):
        self.parcels = {}
        self.asked = Counter()

    def serve(self, connection):
        stream = connection.makefile("rb")
        while request := stream.readline().decode().split():
            method, key = request[0], request[1].rpartition("/")[2]
            lines = iter(lambda: stream.readline().decode().strip().lower(), "")
            headers = dict(line.split(":", 1) for line in lines)
            if method == "PUT":
                self.parcels[key] = stream.read(int(headers["content-length"]))
                status, body = 201, b""
            else:
                self.asked[key] += 1
                status, body = (200, self.parcels[key]) if key in self.parcels else (404, b"")
            head = f"HTTP/1.1 {status} X\r\nContent-Length: {len(body)}\r\n\r\n"
            connection.sendall(head.encode() + body)


@pytest.fixture
def server():
    return Server()


@pytest.fixture(params=["plain"])
def pose(request):
    return POSES[request.param]


in_each_pose = pytest.mark.parametrize("pose", POSES, indirect=True)


@pytest.fixture
def fleet(box, server, pose):
    with mock(server.serve) as listening:
        yield Fleet(box, patient(f"http://{listening.address}"), pose)


def client(machine, *arguments, env=None, **how):
    machine.write("inc/value.h", "#define VALUE (10 * N)\n")
    machine.write("kernel.cl", kernel("VALUE", '#include "value.h"'))
    machine.write("other.cl", "uint other(void) { return N; }\n")
    env = {"PYTHONPATH": HERE / "apps", **(env or {})}
    return machine.run(sys.executable, HERE / "clients/two_programs.py", *arguments, env=env, **how)


def make(machine, maker, kind):
    """Fills the machine's cache, and finishes the captures and uploads."""
    if maker == "layer":
        run = client(machine, kind)
    elif maker == "warm":
        client(machine, kind, env={"CLKILN_RECORD": 1, "CLKILN_REMOTE": None})
        machine.wait_for_helpers()
        for entry in machine.entries():
            entry.unlink()
        machine.empty_driver_cache()
        run = machine.clkiln("warm")
    else:
        if maker == "fill" and len(os.sched_getaffinity(0)) < 2:
            pytest.skip("one core has no workers")
        call = "clkiln-fill" if maker == "fill" else "clkiln-build"
        run = client(machine, call, BUILD / "lib/libclkiln.so", cached=False)
        assert maker != "fill" or run.helper_compiles >= ENTRIES[kind]
    machine.clkiln("flush")
    machine.wait_for_helpers()
    machine.empty_driver_cache()
    return run


def keys(machine):
    return {entry.stem for entry in machine.entries()}


def links_compiled(machine, kind):
    return sum(call.name == "link" and not call.by_helper for call in client(machine, kind).calls)


def stored_facts(machine):
    def facts(key):
        shown = machine.clkiln("show", "--json", key).json()
        names = ["kind", "device", "kernels", "compiled_here", "log"]
        return {
            **{name: shown[name] for name in names},
            "fields": [(field["name"], field["digest"]) for field in shown["fields"]],
            "has_machine_code": shown["machine_code_bytes"] > 0,
        }

    return {key: facts(key) for key in keys(machine)}


def assert_same_entries(box, kind, pose):
    box.env.update(pose)
    expected = client(box, kind, cached=False).json()
    stored = {}
    for maker in MAKERS[kind]:
        machine = box.another_machine()
        machine.env.update(pose)
        make(machine, maker, kind)
        stored[maker] = stored_facts(machine)
        hit = client(machine, kind)
        assert (hit.compiles, hit.json()) == (0, expected), maker
    assert len(stored["layer"]) == ENTRIES[kind]
    assert stored == dict.fromkeys(stored, stored["layer"])


@in_each_pose
@pytest.mark.parametrize("kind", ENTRIES)
def test_entries_have_the_same_keys_facts_and_results(box, kind, pose):
    assert_same_entries(box, kind, pose)


@pytest.mark.drivers("pocl", "intel")
@pytest.mark.parametrize("kind", ["build", "link"])
def test_entries_are_the_same_on_a_real_driver(box, kind):
    assert_same_entries(box, kind, {})


@pytest.mark.parametrize(("maker", "kind"), CASES)
@pytest.mark.parametrize(
    ("settings", "uploads", "signs"),
    [
        ("none", False, False),
        ("trusted_keys", False, False),
        ("trust_remote", True, False),
        ("signing_key", True, True),
        ("signing_key trust_remote", True, True),
    ],
)
def test_settings_alone_decide_what_is_uploaded_and_signed(
    fleet, server, maker, kind, settings, uploads, signs
):
    values = {"trusted_keys": f"{fleet.key}.pub", "signing_key": fleet.key, "trust_remote": 1}
    chosen = {f"CLKILN_{name.upper()}": values[name] for name in values if name in settings}
    machine = fleet.machine(**chosen)
    make(machine, maker, kind)
    assert len(keys(machine)) == ENTRIES[kind]
    # warm knows no order, and uploads none.
    orders = (
        set() if maker == "warm" else {each.stem for each in machine.cache.glob("v1/*/*.order")}
    )
    assert set(without_notes(server.parcels)) == (keys(machine) | orders if uploads else set())
    if uploads:
        assert client(fleet.reader(), kind).compiles == (0 if signs else ENTRIES[kind])
        assert client(fleet.machine(CLKILN_TRUST_REMOTE=1), kind).compiles == 0


@in_each_pose
@pytest.mark.parametrize(("maker", "kind"), CASES)
def test_each_miss_asks_the_remote_once(fleet, server, maker, kind, pose):
    writer = fleet.writer()
    make(writer, maker, kind)
    assert len(keys(writer)) == ENTRIES[kind]
    assert server.asked == dict.fromkeys(keys(writer) | set(server.asked), 1)
    notes = server.parcels.keys() - without_notes(server.parcels)
    assert len(server.asked.keys() - notes) == ENTRIES[kind] + 1  # For the order, or warm's index.


def test_miss_asks_only_for_its_key_the_order_and_its_key_note(fleet, server):
    writer = fleet.writer()
    writer.write("a.h", "#ifndef A\n#define A 1\n#endif\n")
    writer.write("kernel.cl", kernel("A", '#include "a.h"'))
    writer.probe("options=-DB", "build=kernel.cl")
    writer.wait_for_helpers()
    (key,) = keys(writer)
    assert (server.asked[key], server.asked.total()) == (1, 3)


@pytest.mark.parametrize("maker", ["library", "warm"])
def test_what_was_fetched_is_neither_compiled_nor_uploaded_again(fleet, server, maker):
    make(fleet.machine(CLKILN_TRUST_REMOTE=1), "layer", "build")
    unsigned = dict(server.parcels)
    server.asked.clear()
    run = make(fleet.writer(CLKILN_TRUST_REMOTE=1), maker, "build")
    assert (run.compiles, run.helper_compiles, server.parcels) == (0, 0, unsigned)
    assert [server.asked.pop(key) for key in without_notes(unsigned)] == [1, 1]
    assert server.asked.total() == (3 if maker == "warm" else 1)  # For indexes, or the order.


def link_fetched_objects(fleet, linker, maker, kind, objects):
    """A link holds its inputs' code, so a signature on it would vouch for that code."""
    author = fleet.writer() if objects == "signed" else fleet.machine(CLKILN_TRUST_REMOTE=1)
    make(author, "layer", "compile")
    run = make(linker, maker, kind)
    assert [call for call in run.calls if call.name == "compile"] == []
    assert len(keys(linker)) == ENTRIES[kind]


@in_each_pose
@pytest.mark.parametrize("objects", ["signed", "unsigned"])
@pytest.mark.parametrize("kind", LINKS)
@pytest.mark.parametrize("maker", ["layer", "warm"])
def test_link_is_signed_only_if_its_objects_were(fleet, maker, kind, objects, pose):
    unsigned = objects == "unsigned"
    link_fetched_objects(
        fleet, fleet.writer(CLKILN_TRUST_REMOTE=int(unsigned)), maker, kind, objects
    )
    assert links_compiled(fleet.reader(), kind) == (LINKS[kind] if unsigned else 0)


@pytest.mark.parametrize("objects", ["signed", "unsigned"])
@pytest.mark.parametrize("command", ["push", "export"])
@pytest.mark.parametrize("kind", LINKS)
@pytest.mark.parametrize("maker", ["layer", "warm"])
def test_link_made_with_no_key_is_later_signed_only_if_its_objects_were(
    box, fleet, maker, kind, command, objects
):
    unsigned = objects == "unsigned"
    linker = fleet.reader(CLKILN_TRUST_REMOTE=int(unsigned), CLKILN_REMOTE=f"{fleet.url}&read-only")
    link_fetched_objects(fleet, linker, maker, kind, objects)

    linker.env.update(CLKILN_SIGNING_KEY=fleet.key, CLKILN_TRUST_REMOTE=0, CLKILN_REMOTE=fleet.url)
    reader = fleet.reader()
    if command == "push":
        linker.clkiln("push")
    else:
        linker.clkiln("export", box.work / "bundle")
        reader.clkiln("import", box.work / "bundle")
    assert links_compiled(reader, kind) == (LINKS[kind] if unsigned else 0)
