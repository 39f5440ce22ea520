"""The conformance suite: what the harness relies on in every method.

@pytest.mark.parametrize("check", CHECKS)
def test_conforms(check):
    check(Subject(MyMethod))
"""

from bench.testing.conformance import CHECKS, Subject, check_method

__all__ = ["CHECKS", "Subject", "check_method"]
