import socket

import pytest


@pytest.fixture
def connection():
    with socket.socket() as unconnected:
        yield unconnected
