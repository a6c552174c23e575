import pytest

import sessiongraph as sg
from tests.helpers import SMALL, shop_frame


@pytest.fixture(scope="session")
def fitted():
    """Shared, so no test may change it."""
    return sg.Recommender("hearint", max_length=6, **SMALL).fit(shop_frame())
