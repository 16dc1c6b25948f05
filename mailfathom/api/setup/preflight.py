"""What a server checks before it starts. This is quick to import, unlike `Mailbox`."""

from mailfathom.config import file as config_file
from mailfathom.model.errors import Refused
from mailfathom.system.home import Home
from mailfathom.system.logs import log_to


def check_config(home: Home) -> None:
    """Refuse a broken config. It is logged for `doctor` too, since clients hide standard error."""
    try:
        config_file.load(home.config_file)
    except Refused as error:
        log_to(home, echo=False).error("%s", error)
        raise
