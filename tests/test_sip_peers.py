"""Calls to Debian's baresip and SIPp, on loopback."""

import subprocess
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hosts import NUMBER, configure
from lines import clip
from servers import free_ports, until

import earwitness

pytestmark = [pytest.mark.full, pytest.mark.usefixtures("on_a_busy_machine")]
SCENARIO = Path(__file__).with_name("sipp_trunk.xml")


@contextmanager
def running(*command):
    with (
        Path("log").open("wb") as log,
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as process,
    ):
        try:
            yield process
        finally:
            process.terminate()


def logged(words):
    return until(lambda: words in Path("log").read_text(errors="replace"), 20)


@contextmanager
def baresip(law, seconds):
    """It answers, plays a greeting and then silence, and hangs up after so many seconds."""
    [port], greeting = free_ports(1), clip("Maple")
    soundfile.write("own.wav", np.pad(greeting, (4000, seconds * 8000 - len(greeting))), 8000)
    modules = (f"module {each}.so" for each in ("g711", "aufile", "sndfile"))
    settings = [
        f"sip_listen 127.0.0.1:{port}",
        "net_interface 127.0.0.1",
        "module_path /usr/lib/baresip/modules",
        "audio_source aufile,own.wav",
        "audio_player aufile,heard.wav",
        *modules,
        "module_app account.so",
        "module_app menu.so",
    ]
    Path("config").write_text("\n".join([*settings, ""]))
    Path("accounts").write_text(
        f"<sip:desk@127.0.0.1>;regint=0;answermode=auto;audio_codecs={law}\n"
    )
    configure({"call": f"sip:desk@127.0.0.1:{port}", "protocol": "sip"})
    with running("stdbuf", "-oL", "baresip", "-f", "."):
        logged("baresip is ready")
        yield


def energy(samples):
    return np.sum(np.square(samples))


@pytest.mark.parametrize("law", ["PCMU", "PCMA"])
def test_baresip_hears_us_and_our_keys_and_is_heard(cli, law):
    with baresip(law, 60):
        words = "--play", "line.wav", "--press", "7#", "--wait-s", 0.5, "--quiet-s", 0.6, "--json"
        [row] = cli("call", "desk", *words).rows
        logged("terminated")
    both, _ = soundfile.read(row["recording"])
    assert energy(both[:, 1]) == pytest.approx(energy(clip("Maple")), rel=0.1)
    [heard] = Path().glob("dump-*-dec.wav")
    assert energy(soundfile.read(heard)[0]) == pytest.approx(
        energy(soundfile.read("line.wav")[0]), rel=0.1
    )
    assert logged("'7' (end=1)") and logged("'#' (end=1)")


def test_baresip_hangs_up(cli):
    with baresip("PCMU", 4):
        [row] = cli("call", "desk", "--play", "line.wav", "--json").rows
    assert row["ended_by"] == "agent"


@pytest.mark.parametrize("password", ["right", "wrong"])
def test_sipp_checks_our_digest_and_transfers_the_call(cli, monkeypatch, password):
    monkeypatch.setenv("SIP_PASSWORD", password)
    port, media, control = free_ports(3)
    trunk = {"trunk": f"127.0.0.1:{port}", "username": "team", "password_env": "SIP_PASSWORD"}
    configure({"call": NUMBER, "protocol": "sip"}, sip=trunk | {"numbers": [NUMBER]})
    own = (
        "-i",
        "127.0.0.1",
        "-p",
        port,
        "-mi",
        "127.0.0.1",
        "-mp",
        media,
        "-ci",
        "127.0.0.1",
        "-cp",
        control,
    )
    with running("sipp", "-sf", SCENARIO, "-m", "1", "-nostdin", *map(str, own)) as process:
        if password == "wrong":
            assert "403" in cli("call", "desk", "--press", 1, code=2).output
        else:
            [row] = cli("call", "desk", "--press", 1, "--json").rows
            [tool] = earwitness.show(row["id"]).call.tool_calls
            assert (row["ended_by"], tool.arguments) == ("agent", {"number": "+14155550142"})
        assert process.wait(20) == 0
