"""Ableton Link, against a real second peer where there is only loopback."""

import json
import sys
from pathlib import Path

import numpy as np
from processes import run

ONLY_LOOPBACK = "unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"


def test_the_band_takes_tempo_phase_start_and_stop_from_a_peer(tmp_path):
    result = run(*ONLY_LOOPBACK, sys.executable, Path(__file__).with_name("link_session.py"), tmp_path, timeout=180)
    assert result.returncode == 0, result.stderr
    seen = json.loads(result.stdout)
    beats, tempos = np.array(seen["struck"]).T
    assert -0.05 < beats[0] < 0.5
    for tempo in (150, 190):
        sixteenths = 4 * beats[tempos.round() == tempo]
        assert len(sixteenths) > 20
        assert np.median(np.abs(sixteenths - sixteenths.round())) < 0.15
    assert 2 <= seen["started by a note"] < 3.5
    assert seen["code"] == 0


def test_link_is_an_extra():
    code = "import sys; sys.modules['link'] = None; from hcdmg.bridge.app.bridge_command import main; main()"
    assert 'pip install ".[link]"' in run(sys.executable, "-c", code, "--link").stderr
