"""Flags, help, suggestions, and the files that are made from the command's tables."""

import re
import subprocess

import pytest
from harness import require_program

pytestmark = pytest.mark.quick


def value_of(box, name, *flags, **how):
    return box.clkiln(*flags, "config", "--json", **how).json()[name]["value"]


def test_version_is_printed(box):
    assert re.fullmatch(r"clkiln \d+\.\d+\.\d+\n", box.clkiln("--version").stdout)


def test_no_command_is_a_usage_error_that_lists_the_commands(box):
    assert "explain" in box.clkiln(status=2).stdout


def test_every_command_has_help_with_an_example_that_fits_a_terminal(box):
    general = box.clkiln("--help").stdout
    commands = re.findall(r"^  (\w+) ", general.split("Commands:")[1].split("\n\n")[0], re.M)
    assert {"run", "explain", "doctor", "config"} <= set(commands)
    assert max(map(len, general.splitlines())) <= 80
    for command in commands:
        text = box.clkiln(command, "--help").stdout
        assert text == box.clkiln("help", command).stdout
        assert f"clkiln {command}" in text.split("Examples:")[1]


def test_rare_setting_is_left_out_of_the_general_help_only(box):
    general = box.clkiln("--help").stdout
    assert "--max-size" in general
    assert "--lease-timeout" not in general
    assert box.clkiln("config", "--lease-timeout=5s", "lease_timeout").stdout == "5 s\n"
    for what in ["man", "bash", "zsh"]:
        assert "--lease-timeout" in box.clkiln("generate", what).stdout.replace("\\", "")


def test_help_works_with_bad_settings(box):
    assert "--zero" in box.clkiln("stats", "-h", env={"CLKILN_MODE": "sideways"}).stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["stast"], "did you mean stats?"),
        (["stats", "--jsno"], "did you mean --json?"),
        (["--max-szie=1G", "stats"], "did you mean --max-size?"),
        (["--json", "stats"], "--json goes after the command's name"),
        (["config", "max_szie"], "did you mean max_size?"),
        (["./app"], "clkiln run -- ./app"),
        (["stats", "--dir"], "--dir needs a value"),
        (["stats", "extra"], 'no use for "extra"'),
        (["stats", "--json=maybe"], "--json takes no value"),
        (["show"], "show needs KEY"),
        (["run"], "run needs"),
        (["run", "--via", "air", "true"], "layer, shim"),
        (["run", "--max-size", "5 gigs", "true"], '--max-size: "5 gigs" is not a size'),
        (["env", "--mode=sideways"], '--mode: "sideways" is not a mode'),
        (["config", "build_options", "-DX"], 'put "--" before'),
    ],
)
def test_a_mistake_is_a_usage_error_that_shows_the_way(box, words, message):
    run = box.clkiln(*words, status=2)
    assert message in run.stderr
    assert run.stdout == ""


def test_a_setting_is_a_flag_before_and_after_the_command_and_the_last_counts(box):
    assert value_of(box, "max_size", "--max-size", "1G") == "1 GB"
    assert box.clkiln("--max-size=1G", "config", "max_size", "--max-size=2G").stdout == "2 GB\n"


def test_a_switch_stands_bare_or_takes_a_value(box):
    assert value_of(box, "record", "--record") == "true"
    assert value_of(box, "record", "--record=OFF", env={"CLKILN_RECORD": "1"}) == "false"


@pytest.mark.parametrize("value", ["-DX=1 --json", "[a,b]", "{}", ""])
def test_a_value_arrives_as_it_was_typed(box, value):
    env = {"CLKILN_BUILD_OPTIONS": "-DOTHER"}
    assert value_of(box, "build_options", "--build-options", value, env=env) == value
    assert value_of(box, "build_options", f"--build-options={value}", env=env) == value


@pytest.mark.parametrize("lead", [[], ["--"], ["--wait"], ["--namespace=", "--no-wait", "--"]])
def test_run_passes_its_command_line_untouched(box, lead):
    words = ["", "--help", "--", "--dir=", "-h", "++", "[a,b]", "a b", "stats", "\udcff", ""]
    run = box.clkiln("run", *lead, "printf", "<%s>", *words)
    assert run.stdout == "".join(f"<{word}>" for word in words)


@pytest.mark.parametrize(
    "words",
    [
        ["stats", "--remote", "redis://:hunter2@localhost"],
        ["--remote=https://me:hun/ter2@localhost/x", "stats"],
        ["config", "remote", "redis://:hunter2@localhost"],
        ["stats", "--remote=https://localhost/x?token=hunter2"],
    ],
)
def test_a_password_on_the_command_line_is_refused_and_not_repeated(box, words):
    message = box.clkiln(*words, status=2).stderr
    assert "password" in message
    assert "ter2" not in message


@pytest.mark.parametrize("command", [["run", "--", "true"], ["env"]])
def test_run_and_env_only_warn_of_a_bad_variable(box, command):
    assert "CLKILN_MAX_SIZE" in box.clkiln(*command, env={"CLKILN_MAX_SIZE": "lots"}).stderr


def test_other_commands_refuse_a_bad_variable(box):
    assert "CLKILN_MAX_SIZE" in box.clkiln("prune", env={"CLKILN_MAX_SIZE": "x"}, status=1).stderr


def test_a_mistyped_variable_gets_a_suggestion_and_a_foreign_one_does_not(box):
    env = {"CLKILN_MAXSIZE": "1G", "CLKILN_DISABLE": "1", "CLKILN_ROOT": "/", "CLKILN_RUN": "1"}
    assert box.clkiln("stats", env=env).stderr.splitlines() == [
        "clkiln: CLKILN_DISABLE is not a setting; did you mean CLKILN_MODE=off?",
        "clkiln: CLKILN_MAXSIZE is not a setting; did you mean CLKILN_MAX_SIZE?",
    ]


def test_output_that_cannot_be_written_is_a_failure(box):
    with open("/dev/full", "w") as full:
        assert "No space" in box.clkiln("stats", stdout=full, status=1).stderr


def test_the_man_page_renders_without_warnings(box):
    page = subprocess.run(
        [require_program("groff"), "-man", "-Tascii", "-P-cbou", "-ww"],
        input=box.clkiln("generate", "man").stdout,
        capture_output=True,
        text=True,
        check=True,
    )
    assert page.stderr == ""
    assert "clkiln prune --older-than 30d" in page.stdout
    assert "CLKILN_MAX_SIZE" in page.stdout
    assert "clkiln generate" not in page.stdout


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        (["doc"], ["doctor"]),
        (["--dir", "x", "sta"], ["stats"]),
        (["--dir", "=", "x", "stats", "--z"], ["--zero"]),
        (["run", "--via", ""], ["layer", "shim"]),
        (["run", "--mode", "=", "rec"], ["recache"]),
        (["config", "max_s"], ["max_size"]),
        (["run", "--", "app", "--wai"], []),
        (["gener"], []),
    ],
)
def test_bash_completes(box, words, offered):
    box.write("clkiln.bash", box.clkiln("generate", "bash").stdout)
    script = """. ./clkiln.bash; COMP_WORDS=("$0" "$@") COMP_CWORD=$#
                _clkiln; echo "${COMPREPLY[*]}" """
    assert box.run("bash", "-c", script, "clkiln", *words, cached=False).stdout.split() == offered


# Completion needs a line editor, so this types into a second zsh on a pseudo-terminal.
TYPE_INTO_ZSH = r"""
zmodload zsh/zpty
zpty shell TERM=xterm zsh -f -i
zpty -w shell 'fpath=($PWD $fpath); autoload compinit; compinit -u -D; clkiln() { print "<$*>" }'
for line; zpty -w shell "clkiln $line"
zpty -w shell exit
zpty -r shell
"""


def test_zsh_completes(box):
    box.write("_clkiln", box.clkiln("generate", "zsh").stdout)
    lines = ["doc\t", "stats --ze\t", "run --via sh\t", "config max_s\t", "run -- whoam\t"]
    run = box.run(require_program("zsh"), "-fc", TYPE_INTO_ZSH, "zsh", *lines, cached=False)
    assert re.findall(r"<([\w -]+)>", run.stdout) == [
        "doctor",
        "stats --zero",
        "run --via shim",
        "config max_size",
        "run -- whoami",
    ]
