"""Where an account signs in with OAuth, and how the user gets a client id there."""

from typing import NamedTuple
from urllib.parse import urlsplit

from mailfathom.model.account import Account


class Issuer(NamedTuple):
    name: str
    authorization_url: str
    token_url: str
    device_url: str
    scope: str
    redirect_host: str = "127.0.0.1"
    steps: str = ""


_MICROSOFT_URL = "https://login.microsoftonline.com/common/oauth2/v2.0"
MICROSOFT = Issuer(
    "Microsoft",
    f"{_MICROSOFT_URL}/authorize",
    f"{_MICROSOFT_URL}/token",
    f"{_MICROSOFT_URL}/devicecode",
    "https://outlook.office.com/IMAP.AccessAsUser.All offline_access",
    redirect_host="localhost",
    steps="""Microsoft takes no passwords, so you need a client id of your own. It is free:
  1. At https://entra.microsoft.com, open App registrations, and choose New registration.
  2. Give it any name, and allow accounts in any organization and personal Microsoft accounts.
  3. As its redirect URI, choose "Public client/native (mobile & desktop)" with http://localhost.
  4. For `login --device`, also switch on "Allow public client flows" under Authentication.
  5. Copy the "Application (client) ID" from its overview.""",
)
GOOGLE = Issuer(
    "Google",
    "https://accounts.google.com/o/oauth2/auth",
    "https://oauth2.googleapis.com/token",
    "",  # Google gives no access to mail through a device code.
    "https://mail.google.com/",
    steps="""To sign in with Google, you need a client id of your own. It is free:
  1. At https://console.cloud.google.com, create a project, and enable the Gmail API in it.
  2. Under "OAuth consent screen", choose External, and then publish the app. While it is in
     testing, a sign-in lasts only 7 days.
  3. Under Credentials, create an OAuth client ID of the type "Desktop app".
  4. Copy its client ID and its client secret.""",
)
_BY_HOST = {
    "imap.gmail.com": GOOGLE,
    "imap.googlemail.com": GOOGLE,
    "outlook.office365.com": MICROSOFT,
    "imap-mail.outlook.com": MICROSOFT,
}


def known_issuer(account: Account) -> Issuer | None:
    return _BY_HOST.get(urlsplit(account.url).hostname or "")
