"""The reference for `[plant]`. The keys and their values come from the simulated rooms themselves."""

from collections.abc import Iterator

import numpy as np

from controller.site import EXAMPLES, load_site
from simulators.plants import plant_for
from simulators.plants.plant import PER_BANK

INTRODUCTION = """\
## Plant keys

`[plant]` changes the sizes of the [simulated room](plants.md), for `simulate`, `evaluate` and `train`,
and as the starting point of `fit`. Control never reads it. Each key is optional, and none may be negative.

```toml
[plant]
module_mass = 40000
heater_capacity = 4.5    # the key of one actuator or group begins with its name
```

The tables give the values of the example sites. In another site, masses, conductances, flows and sources
grow in proportion to the equipment: to the cooling in a battery room, and to the outdoor air in a station."""
ROOMS = {"Battery room": ["battery-room"], "Station": ["station", "air-handler"]}
HANDLER = "Air handler only."

MEANINGS = {  # the unit, and what it is
    "capacity": (
        "",
        "What it gives at its top level. That is kW of cooling or heat, kg/h of water, or air: kg/s in a "
        "battery room and m³/s in a station. A station's packaged air conditioner counts by its air. For a "
        "damper, more than 1 lets in more outdoor air at the levels between its ends. By default it is "
        "worked out from `kw` or `flow`.",
    ),
    "draw": ("", "The power that it really draws, as a multiple of the expected power. The default is 1."),
    "differential": (
        "K",
        "For a unit on `setpoints`: from its start to its stop. The default is its `band`.",
    ),
    "fine_caught": ("", "In a station: the share of fine dust that its filter stops. See `catches`."),
    "coarse_caught": ("", "The same for coarse dust, which is PM10 less PM2.5."),
    "module_mass": ("kJ/K", "The heat capacity of the battery modules."),
    "air_mass": ("kJ/K", "The heat capacity of the air and the racks."),
    "air_kg": ("kg", "The mass of air that holds as much moisture as the room and its linings."),
    "lining_mass": ("kJ/K", "The heat capacity of the walls and the floor."),
    "lining_kw_k": ("kW/K", "The conductance from those to the air. At 0, `lining_mass` has no effect."),
    "module_kw_k": ("kW/K", "The conductance from the modules to the air."),
    "wall_kw_k": ("kW/K", "The conductance from the room to outdoors."),
    "leak_kg_s": ("kg/s", "The outdoor air that leaks in."),
    "idle_heat_kw": ("kW", "The battery's heat when it is idle."),
    "linear_heat_kw": ("kW", "Its heat at 1 MW that is in proportion to its power."),
    "square_heat_kw": ("kW", "Its heat at 1 MW that is in proportion to the square of its power."),
    "sun_k": ("K per W/m²", "How far sunshine warms the outside of the walls."),
    "coil_contact": ("", "The share of the air that touches the cooling coil."),
    "wet_spread": ("kg/kg", "How much sooner the coldest parts of the coil condense water than its mean."),
    "own_fan_kg_kj": (
        "kg/s per kW",
        "The air over the coil for each kW of cooling, if no fan is an actuator.",
    ),
    "own_fan_kw_kw": ("kW per kW", "The power of such a built-in fan, for each kW of cooling."),
    "derating": ("per K", "The share of the cooling that is lost for each kelvin above 25 °C outdoors."),
    "uprating": ("per kJ/kg", "The share that is gained as the room air's enthalpy rises above 44 kJ/kg."),
    "efficiency": ("", "The compressors' efficiency, as a share of the Carnot efficiency."),
    "least_condensing_c": ("°C", "The lowest condensing temperature."),
    "start_kwh": ("kWh", "The energy that is lost in each compressor start."),
    "steam_heat_kw": ("kW per kg/h", "The heat that the humidifier gives to the room."),
    "module_spread": ("", "A factor on how far the hottest and coldest modules are from the mean."),
    "module_lead_k_kw": ("K/kW", "How far a module's sensor reads above the module, for the battery's heat."),
    "activity": (
        "",
        "How busy trains and passengers are at that time, from `activity_0000` to `activity_2330` in half "
        "hours. The sources below are those at 1.",
    ),
    "volume_m3": ("m³", "The volume of the platform."),
    "heat_mass": ("kJ/K", "The heat capacity of the air, and of what follows it quickly."),
    "fine_ug_s": ("µg/s", "The fine dust (PM2.5) that the trains raise."),
    "coarse_ug_s": ("µg/s", "The coarse dust that they raise."),
    "co2_ml_s": ("mL/s", "The CO2 from passengers."),
    "heat_kw": ("kW", "The heat from trains and passengers."),
    "water_kg_s": ("kg/s", "The moisture from passengers."),
    "seepage_kg_s": ("kg/s", "The moisture from the ground, at all hours."),
    "lights_kw": ("kW", "Heat from lights and machines, with or without trains."),
    "draught_m3_s": ("m³/s", "The unfiltered outdoor air that comes in at all hours."),
    "piston_m3_s": ("m³/s", "The unfiltered outdoor air that the trains push in."),
    "ground_kw_k": ("kW/K", "The conductance from the air to the ground."),
    "ground_c": ("°C", "The ground's mean temperature."),
    "ground_swing_k": ("K", "How far the ground goes above and below that over a year."),
    "ground_coldest_day": ("", "The day of the year on which the ground is coldest."),
    "weekend": ("", "The activity on Saturday and Sunday, as a share of a weekday's."),
    "fine_settles_h": ("per hour", "The rate at which fine dust settles."),
    "coarse_settles_h": ("per hour", "The rate at which coarse dust settles."),
    "cooling_kj_m3": ("kJ/m³", "The heat that a packaged air conditioner takes from its air."),
    "drying_kg_m3": ("kg/m³", "The water that it takes from its air, when that is moist."),
    "gust": ("", "How much the dust sources vary at random from one quarter hour to the next."),
    "fan_heat": ("", f"{HANDLER} The share of the fans' power that warms the air."),
    "chilled_water_c": ("°C", f"{HANDLER} The temperature of the chilled water."),
    "valve_curve": (
        "",
        f"{HANDLER} The exponent from a valve's share of its top `kw` to its share of cooling.",
    ),
    "pump_share": ("", f"{HANDLER} The share of the coil's top `kw` that any open valve draws."),
    "chiller_per_k": ("per K", f"{HANDLER} The share more that the chiller draws for each kelvin outdoors."),
}


def plant_keys() -> Iterator[str]:
    yield from (
        INTRODUCTION,
        "",
        "### Each actuator or group",
        "",
        "| Key | Unit | Meaning |",
        "|---|---|---|",
    )
    yield from (f"| `NAME_{key}` | {' | '.join(MEANINGS[key])} |" for key in PER_BANK)
    for title, examples in ROOMS.items():
        rooms = [plant_for(load_site(EXAMPLES / f"{name}.toml")).params._asdict() for name in examples]
        yield from ("", f"### {title}", "", f"| Key | Unit | {' | '.join(examples)} | Meaning |")
        yield "|---" * (3 + len(examples)) + "|"
        for key in (key for key in rooms[0] if key not in PER_BANK):
            (unit, meaning), timed = MEANINGS[key], np.ndim(rooms[0][key]) > 0
            values = " | ".join(_shown(room[key]) for room in rooms)
            yield f"| `{key}{'_HHMM' * timed}` | {unit} | {values} | {meaning} |"


def _shown(size: float | np.ndarray) -> str:
    ends = dict.fromkeys((np.min(size), np.max(size)))
    return " to ".join(np.format_float_positional(end, 4, fractional=False, trim="-") for end in ends)
