"""The plugin among pytest's other ways of running tests."""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from searching import results_of, run_pytest

PROGRAMS = Path(__file__).parent / "programs"
REFUND = """
import pytest, stripe

stripe.api_key = "sk_test_51Secret0Secret0Secret"

def refund_order(payment_id, cents):
    return stripe.Refund.create(payment_intent=payment_id, amount=cents)

@pytest.mark.explore(only=["reply_lost"])
@pytest.mark.parametrize("label", ["it's $HOME"])
def test_refund(world, label):
    payment = stripe.PaymentIntent.create(
        amount=5000, currency="usd", payment_method="pm_card_visa", confirm=True, return_url="https://shop.example/paid"
    )
    world.expect("stripe.refund.created", payment_intent=payment.id, amount=1500)
    world.run(refund_order, payment.id, 1500)
"""


@pytest.fixture
def refund(tmp_path):
    (tmp_path / "pytest.ini").write_text("[pytest]\n")
    (tmp_path / "test_refund.py").write_text(REFUND)
    return tmp_path


def test_each_way_of_writing_a_test_gives_one_right_result(tmp_path):
    plugins = ["-p", "pytest_asyncio.plugin", "-p", "anyio.pytest_plugin"]
    results = results_of(PROGRAMS / "hosted.py", tmp_path, *plugins)
    assert len(results) == 25
    for name, result in results.items():
        expected = ("failure", ["duplicate-effect"]) if "fails" in name else ("passed", [])
        assert (result.outcome, list(result.found)) == expected, f"{name}: {result.text}"
    assert 'crash="raise"' in results["test_raised_crash[fails]"].text


def test_mistakes_never_pass_and_name_their_cause(tmp_path):
    (tmp_path / "pyproject.toml").write_text("[tool.indoubt]\nstuck_after_s = 2\n")
    results = results_of(PROGRAMS / "mistakes.py", tmp_path)
    causes = {
        "test_unknown_fault": "Did you mean reply_lost",
        "test_unknown_option": "Did you mean max_faults",
        "test_no_world": "must take the `world` fixture",
        "test_unknown_kind": "Did you mean stripe.refund.created",
        "test_unknown_vendor": "Did you mean stripe.refund.created",
        "test_unknown_field": "Did you mean amount",
        "test_unknown_emitted_field": "Did you mean door",
        "test_bad_schedule": "it lacks #N",
        "test_never_fired": "Did you mean stripe.customers.create",
        "test_no_job": "world.run(job",
        "test_no_point": "no point was reached",
        "test_no_chosen_fault": "no point was reached",
        "test_late_declaration": "after the test's last job",
        "test_swallowed_unknown_host": "no fake answers vendor.invalid",
        "test_unknown_route": "Nearest routes: POST /v1/refunds",
        "test_file_that_outlives_a_run": "two baselines differ",
        "test_broken_loader": "the loader of escalates_to failed",
        "test_broken_invariant": "the invariant <lambda> raised",
        "test_own_exception": "KeyError: 'order'",
    }
    assert results.keys() == causes.keys()
    for name, cause in causes.items():
        assert (results[name].outcome, results[name].found) == ("failure", {})
        assert cause in results[name].text


def test_the_report_is_short_and_its_command_repeats_the_failure(refund):
    output = run_pytest(refund).stdout
    report = output[output.index("duplicate-effect") : output.index("searched:")].splitlines()
    assert len(report) <= 25
    assert report[0] == "duplicate-effect: stripe.refund.created stands twice, expected once (15.00 USD at stake)"
    assert report[1] == "schedule: stripe.refunds.create#1:reply_lost*3"
    assert any(line.startswith("at:       test_refund.py:7: return stripe.Refund.create") for line in report)
    assert sum(line.startswith("!") for line in report) == 3
    again = run_pytest(refund, *shlex.split(report[-1].removeprefix("repeat:"))[1:]).stdout
    assert "\n".join(report) in again


def test_the_command_works_from_the_folder_that_pytest_ran_in(refund):
    (refund / "elsewhere").mkdir()
    assert "repeat:   pytest '../test_refund.py::" in run_pytest(refund / "elsewhere", "..").stdout


def test_pytest_exits_after_a_job_used_anyios_worker_threads(tmp_path):
    program = "import anyio\ndef test_it(world):\n    assert world.run(anyio.to_thread.run_sync, int) == 0\n"
    (tmp_path / "test_it.py").write_text(program)
    assert run_pytest(tmp_path).returncode == 0


def test_credentials_are_masked(refund):
    leaky = REFUND.replace(
        "    return stripe.Refund",
        "    assert not TRIED, stripe.api_key\n    TRIED.append(1)\n    return stripe.Refund",
    )
    (refund / "test_refund.py").write_text(
        leaky.replace("def test_refund(world, label):", "def test_refund(world, label):\n    TRIED.clear()")
        + "TRIED = []\n"
    )
    output = run_pytest(refund, "--indoubt-json=found.json").stdout
    assert "assertion:" in output
    assert "Secret0" not in output + (refund / "found.json").read_text()


@pytest.mark.parametrize(
    ("flag", "status", "words"),
    [
        ("--indoubt-schedule=stripe.refunds.create#1:reply_lost*2", 0, "1 passed"),
        ("--indoubt-schedule=stripe.refunds.create#2:reply_lost", 1, "never fired"),
        ("--indoubt-schedule=stripe.refunds.create#1:reply_lots", 4, "Did you mean reply_lost"),
        ("--indoubt-max-runs=many", 4, "takes a whole number"),
        ("--indoubt-max-faults=0", 0, "no fault was tried"),
        ("--indoubt-seed=7", 1, "--indoubt-seed=7"),
    ],
)
def test_flags(refund, flag, status, words):
    done = run_pytest(refund, flag)
    assert done.returncode == status
    assert words in done.stdout + done.stderr


def test_a_misspelt_setting_names_its_file(refund):
    (refund / "pyproject.toml").write_text("[tool.indoubt]\nmax_fault = 1\n")
    assert (
        "pyproject.toml: tool.indoubt.max_fault: unknown setting. Did you mean max_faults?" in run_pytest(refund).stdout
    )


def test_xdist_and_coverage(refund):
    output = run_pytest(refund, "-p", "xdist.plugin", "-n2", "-p", "pytest_cov.plugin", "--cov=.").stdout
    assert "1 failed" in output and "3 runs" in output
    assert [line.split()[-1] for line in output.splitlines() if line.startswith("test_refund.py  ")] == ["100%"]


def test_pdb_prompts_once(refund):
    assert run_pytest(refund, "--pdb", input="continue\n" * 5).stdout.count("entering PDB") == 1


def test_a_world_and_its_fakes_import_no_vendors_sdk(tmp_path):
    fakes = "github notion google jira salesforce hubspot sendgrid aws llm"
    sdks = "github notion_client googleapiclient google.auth google.genai jira atlassian simple_salesforce hubspot"
    sdks += " sendgrid boto3 botocore moto openai anthropic"
    (tmp_path / "test_it.py").write_text(
        "import sys\ndef test_it(world):\n"
        f"    assert all(getattr(world, name) for name in {fakes.split()})\n"
        "    world.run(print)\n"
        f"    assert not sys.modules.keys() & {sdks.split()}\n"
    )
    done = run_pytest(tmp_path)
    assert done.returncode == 0, done.stdout


def test_a_test_without_the_world_loads_nothing_more(tmp_path):
    (tmp_path / "test_plain.py").write_text(
        "import sys\ndef test_it():\n"
        "    loaded = {name for name in sys.modules if name.startswith('indoubt')}\n"
        "    assert loaded == {'indoubt', 'indoubt.core', 'indoubt.core.quiet', 'indoubt.plugin',\n"
        "                      'indoubt.plugin.names'}\n"
    )
    assert run_pytest(tmp_path).returncode == 0


def test_ctrl_c_in_a_forked_attempt_leaves_no_child(tmp_path):
    (tmp_path / "test_it.py").write_text(
        f"import os, select\nPARENT = os.getpid()\n"
        "def test_it(world):\n"
        "    world.inject('tool.used#1:crash_after')\n"
        "    def job():\n"
        "        open('child', 'w').write(str(os.getpid()))\n"
        f"        os.kill(PARENT, {signal.SIGINT.value})\n"
        "        select.select([], [], [])\n"
        "    world.run(job)\n"
    )
    done = run_pytest(tmp_path, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler))
    assert done.returncode == pytest.ExitCode.INTERRUPTED
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "child").read_text()), 0)


def test_the_demo_finds_the_bug_and_passes_the_fix(tmp_path):
    done = subprocess.run([sys.executable, "-m", "indoubt", "demo"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.index("duplicate-effect") < done.stdout.index("1 failed") < done.stdout.index("1 passed")
