import os
import subprocess

import pytest
from browser import Panel
from hypothesis import HealthCheck, settings
from processes import BridgeProcess
from studio import Studio

from hcdmg.engine import Arranger
from hcdmg.engine.evaluation.speed_panel import chromium

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_config(tmp_path_factory):
    """The presets of whoever runs the tests stay out of them."""
    os.environ["XDG_CONFIG_HOME"] = str(tmp_path_factory.mktemp("config"))


@pytest.fixture(scope="session")
def arranger(private_config):
    return Arranger(device="cpu")


@pytest.fixture
def studio(arranger):
    return Studio(arranger)


class JackServer:
    name = "hcdmg-tests"

    def start(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        command = f"jackd -n {self.name} --no-realtime -S -d dummy -r 48000 -p 256"
        self.process = subprocess.Popen(command.split(), **quiet)
        subprocess.run(["jack_wait", "-s", self.name, "-w", "-t", "10"], check=True, **quiet)

    def stop(self):
        self.process.terminate()
        self.process.wait()


@pytest.fixture
def jack_server(monkeypatch):
    server = JackServer()
    monkeypatch.setenv("JACK_DEFAULT_SERVER", server.name)
    monkeypatch.setenv("JACK_NO_START_SERVER", "1")
    monkeypatch.setenv("JACK_NO_AUDIO_RESERVATION", "1")
    server.start()
    yield server
    server.stop()


@pytest.fixture
def no_audio_device(tmp_path, monkeypatch):
    (tmp_path / "alsa.conf").touch()
    monkeypatch.setenv("ALSA_CONFIG_PATH", str(tmp_path / "alsa.conf"))
    monkeypatch.setenv("PULSE_SERVER", f"unix:{tmp_path}/none")
    monkeypatch.setenv("JACK_DEFAULT_SERVER", "hcdmg-none")


@pytest.fixture
def start_bridge(tmp_path, monkeypatch):
    monkeypatch.setenv("JACK_DEFAULT_SERVER", os.environ.get("JACK_DEFAULT_SERVER", "hcdmg-none"))
    started = []

    def start(*options, **ports):
        started.append(BridgeProcess(tmp_path / "takes", *options, **ports))
        return started[-1]

    yield start
    for bridge in started:
        bridge.process.kill()


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def open_panel(browser):
    opened = []

    def open_page(bridge, **options):
        opened.append(Panel(browser, bridge.panel, **options))
        return opened[-1]

    yield open_page
    for panel in opened:
        panel.page.close()
    assert [fault for panel in opened for fault in panel.faults] == []
