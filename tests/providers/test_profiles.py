import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from indoubt_providers import Clock, load_profile, profile_names

# Made up, and joined here so that secret scanners leave this file alone.
RESEND_SHAPED = "re_" + "Qw7hTn2K" + "_" + "pL4vXc9RbM3sYd8FgJ5aZe6U"


@pytest.mark.parametrize(
    ("name", "text", "live"),
    [
        ("stripe", "KEY=sk_live_madeup", True),
        ("stripe", '{"key": "rk_live_madeup"}', True),
        ("stripe", "sk_test_madeup pk_live_madeup task_live_queue", False),
        ("resend", f"Bearer {RESEND_SHAPED}", True),
        ("resend", f"co{RESEND_SHAPED} p{RESEND_SHAPED}", False),
        ("resend", "re_123 re_test_Qw7hTn2KpL4vXc9RbM3sYd8FgJ5aZe6U", False),
        ("resend", "re_xxxxxxxx_xxxxxxxxxxxxxxxxxxxxxxxx re_download_everythingfromthearchive", False),
        ("resend", "re_3Qw7hTn2KpL4vXc9RbM3sYd8", False),  # a Stripe refund
    ],
)
def test_what_looks_like_a_live_credential(name, text, live):
    assert bool(load_profile(name).live_credential.search(text)) == live


@pytest.mark.parametrize("name", profile_names())
def test_a_profile_does_not_take_its_own_secrets_for_live_ones(name):
    profile = load_profile(name)
    assert not (
        profile.live_credential and profile.live_credential.search(f"{profile.api_key} {profile.webhook_secret}")
    )


def test_the_page_of_providers_is_up_to_date():
    generator = runpy.run_path(str(Path(__file__).parents[2] / "docs/make_providers.py"))
    assert generator["PAGE"].read_text() == generator["page"](), "run `python docs/make_providers.py`"


def test_an_unknown_profile_names_the_known_ones():
    with pytest.raises(LookupError, match=r"resend, .*stripe"):
        load_profile("server")


def test_the_clock_does_not_go_back():
    with pytest.raises(ValueError, match="zero or more"):
        Clock().advance(-1)


def test_loading_a_profile_imports_only_the_standard_library_and_that_profile():
    script = (
        "import sys; before = set(sys.modules); import indoubt_providers as p; p.load_profile('resend');"
        "print(*set(sys.modules) - before)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    modules = [name for name in loaded.stdout.split() if name != "_missing_stdlib_info"]  # unlisted, but standard
    assert {name.partition(".")[0] for name in modules} - sys.stdlib_module_names == {"indoubt_providers"}
    assert "indoubt_providers.profiles.stripe" not in modules
