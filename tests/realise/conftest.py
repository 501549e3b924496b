import pytest

import refvar


@pytest.fixture(scope="session")
def model():
    return refvar.Predictor.bundled()
