"""Signing in, against a real OpenID provider and Dovecot."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import httpx2
import pytest
from lxml import html

from mailfathom.model.errors import Refused
from tests.support.servers import Server

USER = "kim@example.org"


@pytest.fixture(scope="module")
def servers():
    with Server("oidc") as provider:
        issuer, folder = f"http://127.0.0.1:{provider.port}", Path(tempfile.mkdtemp())
        folder.chmod(0o755)
        (settings := folder / "oauth2.conf").write_text(
            f"introspection_url = {issuer}/me\nintrospection_mode = auth\n"
            "username_attribute = email\n"
        )
        settings.chmod(0o644)
        passdb = f"passdb {{\n driver = oauth2\n mechanisms = xoauth2\n args = {settings}\n}}"
        with Server("dovecot", passdb) as dovecot:
            yield issuer, f"imap://127.0.0.1:{dovecot.port}"
        shutil.rmtree(folder)


@pytest.fixture
def keyring(box, servers):
    issuer, url = servers
    oauth = {"auth": "oauth", "oauth_client_id": "app", "oauth_issuer": issuer}
    box.add_account("it", kind="imap", url=url, user=USER, **oauth)
    return {
        "PYTHON_KEYRING_BACKEND": "tests.support.keyring.FileKeyring",
        "TEST_KEYRING": str(box.folder / "ring"),
        "BROWSER": "true",
    }


def log_in(box, keyring, *options, user=USER, before=lambda url: None):
    """Run `login`, and fill in the provider's forms as a person would."""
    process = subprocess.Popen(
        box.command("login", "it", *options),
        env=os.environ | keyring,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    invitation = process.stderr.readline()
    url = re.search(r"http\S+", invitation)[0]
    before(url)
    typed = {"login": user, "password": "any", "user_code": invitation.split()[-1]}
    with httpx2.Client(follow_redirects=True) as browser:
        page = browser.get(url)
        while forms := html.fromstring(page.text).forms:
            fields = {name: typed.get(name, value) for name, value in forms[0].fields.items()}
            page = browser.post(page.url.join(forms[0].action), data=fields)
    return process.wait(60), process.stderr.read()


def refresh_token(box):
    (token,) = json.loads((box.folder / "ring").read_text()).values()
    return token


@pytest.mark.parametrize("options", [(), ("--device",)])
def test_a_sign_in_is_refreshed_by_many_at_once_until_it_is_revoked(box, servers, keyring, options):
    assert "mailfathom login it" in box.run("index", env=keyring).stderr
    assert log_in(box, keyring, *options) == (0, "")
    first = refresh_token(box)
    doctors = [
        subprocess.Popen(box.command("doctor"), env=os.environ | keyring, stdout=subprocess.PIPE)
        for _ in range(3)
    ]
    assert all(b"imap, 6 folders" in doctor.communicate()[0] for doctor in doctors)
    assert box.run("index", env=keyring).returncode == 0 and refresh_token(box) != first
    assert refresh_token(box).encode() not in box.bytes_on_disk()

    form = {"client_id": "app", "token": refresh_token(box)}
    httpx2.post(f"{servers[0]}/token/revocation", data=form).raise_for_status()
    assert "revoked. Run `mailfathom login it`" in box.run("index", env=keyring).stderr


def test_a_forged_answer_is_turned_away_and_another_users_grant_is_not_kept(box, keyring):
    def forge(url):
        parameters = httpx2.URL(url).params
        assert parameters["code_challenge_method"] == "S256"
        assert httpx2.get(parameters["redirect_uri"] + "?code=x&state=y").status_code == 400

    status, said = log_in(box, keyring, user="bo@example.org", before=forge)
    assert status == 1 and re.search("token is bad|rejected", said)
    assert not (box.folder / "ring").exists()


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"auth": "oauth"}, "oauth_client_id"),
        ({"auth": "oauth", "oauth_client_id": "a"}, "oauth_issuer"),
        ({"auth": "oauth", "oauth_client_id": "a", "oauth_issuer": "http://id.example"}, "https"),
        ({"oauth_client_id": "a"}, "needs auth"),
    ],
)
def test_incomplete_settings_are_refused(box, keys, named):
    box.add_account("it", kind="imap", url="imaps://127.0.0.1:1", user=USER, **keys)
    with pytest.raises(Refused, match=named):
        box.call("list_accounts")
