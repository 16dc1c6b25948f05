"""The server's log. Clients often hide standard error, so `doctor` reads this file instead."""

import logging
from logging.handlers import RotatingFileHandler

from mailfathom.config.home import Home, private_folder


def log_to(home: Home) -> None:
    private_folder(home.data)
    file = RotatingFileHandler(
        home.log_file, maxBytes=200_000, backupCount=1, delay=True, encoding="utf-8"
    )
    logger = logging.getLogger("mailfathom")
    for handler in (file, logging.StreamHandler()):
        handler.setFormatter(
            logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")
        )
        logger.addHandler(handler)
    logger.propagate = False
    # Libraries' records may hold arguments of a call, mail or secrets.
    logging.getLogger().addHandler(logging.NullHandler())
