"""The conformance suites: what the harness relies on in every method, and in every model.

@pytest.mark.parametrize("check", CHECKS)
def test_conforms(check):
    check(Subject(MyMethod))

For a model, use `MODEL_CHECKS` and `ModelSubject` in the same way.
"""

from bench.testing.conformance import CHECKS, Subject, check_method
from bench.testing.models import MODEL_CHECKS, ModelSubject, check_model

__all__ = ["CHECKS", "MODEL_CHECKS", "ModelSubject", "Subject", "check_method", "check_model"]
