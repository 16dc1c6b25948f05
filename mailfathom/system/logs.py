"""The server's log. Clients often hide standard error, so `doctor` reads this file instead."""

import logging
from logging.handlers import RotatingFileHandler

from mailfathom.system.files import private_folder
from mailfathom.system.home import Home


def log_to(home: Home, echo: bool = True) -> logging.Logger:
    """Send our log to the home's log file and, with `echo`, to standard error as well."""
    private_folder(home.data)
    file = RotatingFileHandler(
        home.log_file, maxBytes=200_000, backupCount=1, delay=True, encoding="utf-8"
    )
    logger = logging.getLogger("mailfathom")
    logger.handlers.clear()
    handlers: list[logging.Handler] = [file]
    if echo:
        handlers.append(logging.StreamHandler())
    for handler in handlers:
        handler.setFormatter(
            logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")
        )
        logger.addHandler(handler)
    logger.propagate = False
    # Discard what libraries log, because it may hold a call's arguments, mail or secrets.
    logging.getLogger().addHandler(logging.NullHandler())
    return logger
