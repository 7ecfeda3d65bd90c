"""Keys from the environment and from credentials, and secrets that stay secret."""

import pytest

from controller.errors import Refused
from controller.site import EXAMPLES, load_site

TEXT = (EXAMPLES / "battery-room.toml").read_text()
URL = "mqtt://127.0.0.1:1884"


def password(site, device="weather"):
    return site.devices[device].password.get_secret_value()


def test_the_environment_replaces_keys_of_any_kind(monkeypatch):
    monkeypatch.setenv("AIRWARDEN_SITE__MODE", "active")
    monkeypatch.setenv("AIRWARDEN_LIMITS__TEMPERATURE", "[19, 26]")
    monkeypatch.setenv("AIRWARDEN_INTERLOCKS__FIRE__INVERT", "true")
    monkeypatch.setenv("AIRWARDEN_DEVICES__ROOF_MAST__USERNAME", "me")
    monkeypatch.setenv("AIRWARDEN_DEVICES__ROOF_MAST__PASSWORD", "[1e3]")
    site = load_site(
        "site.toml", TEXT.replace('"weather"', '"Roof-mast"').replace(".weather]", ".Roof-mast]")
    )
    assert (site.site.mode, site.limits.temperature, site.interlocks["fire"].invert) == (
        "active",
        (19, 26),
        True,
    )
    assert (password(site, "Roof-mast"), site.limits.humidity) == ("[1e3]", (40, 60))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("AIRWARDEN_SITE_MODE", "two underscores"),
        ("AIRWARDEN_SIET__MODE", "did you mean SITE?"),
        ("AIRWARDEN_SITE__MOED", "did you mean mode?"),
        ("AIRWARDEN_SITE__MODE", "did you mean active?"),
        ("AIRWARDEN_SITE__MODE__X", "not a table"),
        ("AIRWARDEN_DEVICES__WETHER__PASSWORD", "devices.wether"),
    ],
)
def test_a_misspelt_variable_is_refused_by_name(monkeypatch, name, cause):
    monkeypatch.setenv(name, "activ")
    with pytest.raises(Refused) as refused:
        load_site("site.toml", TEXT)
    assert name in str(refused.value) and cause in str(refused.value)


def test_a_password_comes_from_a_folder_a_credential_or_the_environment(tmp_path, monkeypatch):
    path, text = tmp_path / "room.toml", TEXT.replace(URL, "mqtt://me:in%40url@127.0.0.1:1884")
    assert password(load_site(path, text)) == "in@url"
    (tmp_path / "room.secrets").mkdir()
    (tmp_path / "room.secrets/devices__weather__password").write_text("beside\n")
    assert password(load_site(path, text)) == "beside"
    (tmp_path / "credentials").mkdir()
    (tmp_path / "credentials/airwarden_devices__weather__password").write_text("12345\n")
    (tmp_path / "credentials/someone.elses").write_text("x")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path / "credentials"))
    assert password(load_site(path, text)) == "12345"
    monkeypatch.setenv("AIRWARDEN_DEVICES__WEATHER__PASSWORD", "set")
    assert password(load_site(path, text)) == "set"


def test_a_loaded_site_shows_no_password():
    site = load_site("site.toml", TEXT.replace(URL, "mqtt://me:hunter2@127.0.0.1:1884"))
    assert site.devices["weather"].url == URL
    assert "hunter2" not in repr(site) + str(site.model_dump())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (URL, "mqtt://me:hunter2@127.0.0.1:x"),
        (URL, "mqtt://me:hunter2/x@127.0.0.1"),
        (URL, "mqtt://me:hunter2#@127.0.0.1"),
        (URL, "me:hunter2@127.0.0.1"),
        (URL, "tcp://me:hunter2@127.0.0.1"),
        (f'{URL}"', f'{URL}"\npasword = "hunter2"'),
        (f'{URL}"', f'{URL}"\npassword = hunter2'),
        (f'{URL}"', f'{URL}"\npassword = ["hunter2"]'),
        (f'{URL}"', f'{URL}"\npassword = "hunter2"'),
        (f'{URL}"', f'{URL}"\ntimeout = "mqtt://me:hunter2@x"'),
        ('device = "weather"', 'device = "mqtt://me:hunter2@x"'),
        ("[devices.hvac]", '[devices]\nother = "mqtt://me:hunter2@x"\n[devices.hvac]'),
    ],
)
def test_no_error_repeats_a_password(old, new):
    with pytest.raises(Refused) as refused:
        load_site("site.toml", TEXT.replace(old, new))
    assert "hunter2" not in str(refused.value) + str(refused.value.__context__)
