"""Sites of packaged units and of drives, from the first read to a policy in control."""

import pytest

from controller.site import EXAMPLES, load_site

SITES = ["container", "drive-station"]


def in_a_hurry(name):
    """Commissioning keeps real time."""
    changes = {"site.mode": "active", "site.tick": "0.2s", "site.stagger": None}
    for unit in load_site(EXAMPLES / f"{name}.toml").actuators:
        changes[f"actuators.{unit}.min_off"] = "0.1s"
    return changes


@pytest.mark.parametrize("name", SITES)
def test_it_is_probed_and_commissioned(rig, name):
    bench = rig(name, in_a_hurry(name))
    probed = bench.cli("probe")
    assert probed.returncode == 0, probed.stdout
    assert bench.sim.writes == []
    found = bench.sim.levels
    commissioned = bench.cli("commission", input="y\n" * 200)
    print(commissioned.stdout)
    assert commissioned.returncode == 0, commissioned.stdout + commissioned.stderr
    assert bench.sim.levels == found
