"""While REFVAR_TEST_MAY_SKIP is set, a skip fails unless its reason matches that regular expression.

`.ci/run` sets it, so that a missing data set, browser or program cannot pass for a success.
"""

import os
import re

import pytest


def _failed_unless_allowed(report):
    allowed = os.environ.get("REFVAR_TEST_MAY_SKIP")
    if allowed and report.skipped and not hasattr(report, "wasxfail"):
        _, _, reason = report.longrepr
        if not re.search(allowed, reason):
            report.outcome = "failed"
            report.longrepr = f"REFVAR_TEST_MAY_SKIP does not allow this skip. {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _failed_unless_allowed((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _failed_unless_allowed((yield))
