"""The README and the manual say what the command does, and their commands work."""

import re
import subprocess

import pytest
from harness import BUILD, CLKILN, PROBE, REPOSITORY, servers
from harness.fleet import patient

USERS_PAGES = [REPOSITORY / "README.md", REPOSITORY / "CHANGELOG.md", *REPOSITORY.glob("docs/*.md")]
PAGES = sorted([*USERS_PAGES, *REPOSITORY.glob("docs/dev/*.md")])


def page(name):
    return (REPOSITORY / name).read_text()


def shell_blocks(text):
    return re.findall(r"^```sh\n(.*?)^```", text, re.M | re.S)


def sections(text):
    return dict(re.findall(r"^#+ ([^\n]+)\n(.*?)(?=^#+ |\Z)", text, re.M | re.S))


def install_lines(holding):
    """The block of the README's first screen that holds these words."""
    [block] = [
        each for each in shell_blocks(sections(page("README.md"))["Install"]) if holding in each
    ]
    assert page("README.md").partition(block)[0].count("\n") < 40
    return block


@pytest.fixture
def options(box):
    """The options that each command's help lists, by command."""
    listing = box.clkiln("--help").stdout.split("Commands:")[1].split("\n\n")[0]
    return {
        command: set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", box.clkiln(command, "-h").stdout, re.M))
        for command in re.findall(r"^  (\w+) ", listing, re.M)
    }


@pytest.fixture
def shell(box):
    """Runs shell lines where `clkiln` is on PATH and ./app builds a kernel."""
    box.write("app", f'#!/bin/sh\nexec "{PROBE}" print=0 build=kernel.cl\n').chmod(0o755)
    box.env["PATH"] = f"{CLKILN.parent}:{box.env['PATH']}"
    return lambda lines, *prefix: box.run(*prefix, "sh", "-ec", lines, cached=False)


def test_the_users_pages_stay_short():
    assert sum(len(path.read_text().split()) for path in USERS_PAGES) < 16_000


def test_each_command_has_a_section_that_names_its_options(options):
    documented = sections(page("docs/command.md"))
    assert {name for name in documented if re.fullmatch("[a-z]+", name)} == set(options)
    for command, names in options.items():
        assert [name for name in names if name not in documented[command]] == [], command


def test_each_setting_has_a_row_with_its_default(box):
    found = box.clkiln("config", "--json", env={"CLKILN_SYSTEM_CONFIG": "/dev/null"}).json()
    defaults = {name: each["value"] for name, each in found.items()} | {"dir": ""}
    table = sections(page("docs/settings.md"))["The settings"]
    assert dict(re.findall(r"^\| `(\w+)` \| \w+ \| (?:`(.*?)` )?\|", table, re.M)) == defaults


def test_every_command_line_in_the_manual_names_real_commands_and_options(box, options):
    settings = box.clkiln("config", "--json").json()
    common = {"--help", "--version", *(f"--{name.replace('_', '-')}" for name in settings)}
    checked = 0
    for path in PAGES:
        text = path.read_text()
        for code in [*shell_blocks(text), *re.findall(r"`(clkiln [^`]+)`", text)]:
            for command, rest in re.findall(r"(?<![\w./-])clkiln ([a-z]+)\b([^\n#|;&)]*)", code):
                if command == "helper":
                    continue
                assert command in options, f"{path.name}: clkiln {command}"
                used = set(re.findall(r" (--[\w-]+)", rest.split(" -- ")[0]))
                assert used <= common | options[command], f"{path.name}: clkiln {command}{rest}"
                checked += 1
    assert checked > len(options)


def test_each_json_field_is_in_the_manual(box):
    def fields_in(value):
        if isinstance(value, list):
            return set().union(*map(fields_in, value))
        lists = [each for each in value.values() if isinstance(each, list)] if value else []
        return set(value).union(
            *(fields_in([x for x in xs if isinstance(x, dict)]) for xs in lists)
        )

    for options in ["-DA", "-DB"]:
        box.probe(f"options={options}", "build=kernel.cl")
    good, bad = box.cache.rglob("*.entry")
    bad.write_bytes(b"")
    documented = sections(page("docs/command.md"))
    documented["show"] += documented["list"]
    for command in ["explain", "doctor", "stats", "list", f"show {good.stem}", "verify", "prune"]:
        fields = fields_in(box.clkiln(*command.split(), "--json").json())
        text = documented[command.split()[0]]
        assert [field for field in fields if f"`{field}`" not in text] == [], command


@pytest.mark.drivers("pocl")
def test_the_readme_s_commands_run_and_compile_once(box, shell):
    """Its scripts have tests of their own, or are what CI runs, so here they need only exist."""
    lines = "".join(shell_blocks(page("README.md"))).splitlines()
    for script in re.findall(r"^(scripts/\w+)", "\n".join(lines), re.M):
        assert (REPOSITORY / script).exists()
    local = [
        line for line in lines if re.match("clkiln (?!doctor)|eval ", line) and "://" not in line
    ]
    run = shell("\n".join(local))
    assert (run.compiles, run.loads > 0) == (1, True)
    assert "1 hit, 0 misses" in run.stdout


@pytest.mark.wide
def test_the_readme_s_install_lines_give_a_clkiln_that_works(box):
    """They take the build under test, where a user's would compile."""
    lines = install_lines("scripts/install") + "command -v clkiln\n"
    run = box.run("sh", "-ec", lines, cached=False, cwd=REPOSITORY, env={"CLKILN_BUILD": BUILD})
    box.command = box.home / ".local/bin/clkiln"
    assert run.stdout.splitlines()[-1] == str(box.command)
    assert [box.probe().compiles for _ in range(2)] == [1, 0]


def test_the_readme_s_sharing_lines_give_a_remote_hit(shell):
    section = sections(page("README.md"))["Share it"]
    [lines] = shell_blocks(section)
    afterwards = re.findall(r"`(clkiln [^`]+)`", section.partition("start from an empty cache")[2])
    assert shell("clkiln run -- ./app").compiles == 1
    with servers.redis() as redis:
        assert "redis://localhost " in lines
        lines = lines.replace("redis://localhost", f"'{patient(redis.url)}'")
        run = shell(lines + "\n".join(afterwards))
    assert (run.compiles, run.loads) == (0, 1)
    assert "hit, remote" in run.stdout


@pytest.mark.parametrize("name", ["docs/command.md", "docs/settings.md"])
def test_the_manual_s_commands_run(shell, name):
    blocks = [block for block in shell_blocks(page(name)) if "sudo" not in block]
    assert shell("".join(blocks)).stderr == ""


def test_the_manual_turns_clkiln_on_for_a_machine_and_off_again(box, shell):
    """In a mount namespace, where /etc/profile.d is a folder of the test's."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"], check=False).returncode != 0:
        pytest.skip("this kernel gives no mount namespace")
    # /etc/profile sets PATH anew, and this clkiln is not installed in /usr/bin.
    box.write("profile.d/00-path.sh", f'PATH="{CLKILN.parent}:$PATH"\n')

    def on_the_machine(lines):
        return shell(
            f'mount --bind profile.d /etc/profile.d; sudo() {{ "$@"; }}\n{lines}', *unshare
        )

    def compiles_of_two_logins():
        return on_the_machine("sh -lc ./app; bash -lc ./app").compiles

    on, off = shell_blocks(sections(page("docs/command.md"))["For a whole machine"])
    on_the_machine(on)
    assert compiles_of_two_logins() == 1
    on_the_machine(off)
    assert compiles_of_two_logins() == 2
