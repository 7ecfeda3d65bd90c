"""The policies that come with Airwarden, one for each kind of site."""

from pathlib import Path

BATTERY_ROOM = Path(__file__).parent / "battery-room.onnx"
STATION = Path(__file__).parent / "station.onnx"
