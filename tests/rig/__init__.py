"""The test bench: a site on free ports, its simulated devices, and the real commands as processes."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

from controller.site import EXAMPLES, load_site
from simulators.devices import Simulator
from simulators.devices.bench import bench_copy

MILD_MORNING = datetime.fromisoformat("2025-05-20T09:00+09:00")
PATIENCE_S = 90


def wait_until(condition, patience_s=PATIENCE_S):
    """Return the condition's first true value."""
    deadline = time.monotonic() + patience_s
    while not (found := condition()):
        assert time.monotonic() < deadline, f"still not true after {patience_s} s"
        time.sleep(0.03)
    return found


def _command(words, env):
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("AIRWARDEN_")}
    return {
        "args": [sys.executable, "-m", "controller", *map(str, words)],
        "env": inherited | {"COLUMNS": "160", "PYTHONUNBUFFERED": "1"} | (env or {}),
        "text": True,
    }


def airwarden(*words, env=None, input="", timeout=300, cwd=None):
    """Run a command to its end."""
    return subprocess.run(**_command(words, env), input=input, capture_output=True, timeout=timeout, cwd=cwd)


class Process(subprocess.Popen):
    """A command in the background, with both of its outputs in one file."""

    def __init__(self, words, output, env=None):
        self._output = output
        with output.open("w") as file:
            super().__init__(**_command(words, env), stdin=subprocess.PIPE, stdout=file, stderr=file)

    @property
    def log(self):
        return self._output.read_text()

    @property
    def events(self):
        """The log's JSON lines."""
        return [json.loads(line) for line in self.log.splitlines(True) if line[0] + line[-2:] == "{}\n"]

    def type(self, line):
        print(line, file=self.stdin, flush=True)

    def stop(self, how=signal.SIGTERM):
        self.send_signal(how)
        return self.wait(PATIENCE_S)

    def kill(self):
        return self.stop(signal.SIGKILL)


class Rig(ExitStack):
    """`source` is an example's name, a path or TOML. `changes` go by dotted key, and `None` removes one.

    `options` are the `Simulator`'s. With `simulate=False` there is none.
    """

    def __init__(self, folder, source, changes=None, *, transport=None, simulate=True, **options):
        super().__init__()
        if "\n" not in str(source):
            source = (source if isinstance(source, Path) else EXAMPLES / f"{source}.toml").read_text()
        folder.mkdir(exist_ok=True)
        self.folder, self.processes = folder, []
        self.path = bench_copy(source, folder / "site.toml", changes or {}, transport)
        self.site = load_site(self.path)
        if simulate:
            self.sim = self.enter_context(Simulator(self.site, **{"start": MILD_MORNING} | options))

    def cli(self, command, *words, **options):
        """Run `airwarden COMMAND SITE WORDS` to its end."""
        return airwarden(command, self.path, *words, **options)

    def start(self, command, *words, env=None):
        output = self.folder / f"{command}-{len(self.processes)}.log"
        process = self.enter_context(Process([command, self.path, *words], output, env))
        self.callback(process.kill)
        self.callback(lambda: print(process.log[-4000:]))  # pytest shows it when the test fails
        self.processes.append(process)
        return process

    def run(self, *words, env=None):
        return self.start("run", *words, env=env)

    def written(self, name):
        """The first word of each write to a point or an actuator."""
        return [frame.values[0] for frame in self.sim.writes if name in frame.points]
