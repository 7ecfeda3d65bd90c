"""Simulated field devices on real sockets and ptys, serving whichever points a site file declares."""

from simulators.devices.simulator import Simulator

__all__ = ["Simulator"]
