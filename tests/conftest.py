import os

import pytest
from hypothesis import HealthCheck, settings

from mailfathom.evaluation.sample import write_sample
from tests.support.box import Box
from tests.support.remote_stores import ImapStore, JmapStore
from tests.support.servers import Proxy, Server
from tests.support.stores import FILE_STORES

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# The developer's own settings must not lead a test to real mail.
for variable in ("MAILFATHOM_HOME", "FASTMAIL_API_TOKEN"):
    os.environ.pop(variable, None)
os.environ |= {
    "TEST_SECRET": "secret",
    "NOTMUCH_CONFIG": "",
    "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
}


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def box(tmp_path):
    box = Box(tmp_path)
    with box.mailbox:
        yield box


@pytest.fixture
def hybrid(tmp_path):
    box = Box(tmp_path, lexical=False)
    with box.mailbox:
        yield box


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """The sample mailbox, embedded. Tests only read it."""
    box = Box(tmp_path_factory.mktemp("sample"), lexical=False)
    write_sample(box.maildir.root)
    box.index()
    return box


@pytest.fixture(scope="session")
def dovecot():
    with Server("dovecot") as server:
        yield server


@pytest.fixture(scope="session")
def cyrus():
    # Small limits, so that a few mails already need pages.
    with Server("cyrus", "jmap_max_objects_in_get: 20") as server:
        yield server


@pytest.fixture
def store(request, box):
    """A store of the kind that the test names, as the account "it"."""
    if request.param in FILE_STORES:
        found = FILE_STORES[request.param](box.folder / "store")
    elif request.param == "imap":
        found = ImapStore(request.getfixturevalue("dovecot"))
    else:
        found = JmapStore(request.getfixturevalue("cyrus"))
    box.add_account("it", **found.account)
    return found


@pytest.fixture
def proxy(box, store):
    """It stands between the account "it" and its server."""
    with Proxy(store.server.port) as proxy:
        box.only_account(proxy.url_for(store.account))
        yield proxy
