"""A real `ledgerhound dashboard` process."""

import os
import socket
import subprocess
import sys


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    def __init__(self, workspace, *options, port=None):
        self.workspace = workspace
        self.home = workspace.root.parent / "home"
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.options = [str(option) for option in options]

    def start(self):
        command = ["dashboard", self.workspace.root, "--no-browser", "--port", str(self.port), *self.options]
        self.process = subprocess.Popen(
            [sys.executable, "-m", "engine.cli", *command],
            cwd=self.workspace.root.parent,
            env=os.environ | {"LEDGERHOUND_HOME": str(self.home)},
            stdout=subprocess.PIPE,
            text=True,
        )
        # The address is printed once the port is open.
        assert self.process.stdout.readline().startswith("Ledgerhound is at")

    def stop(self):
        self.process.terminate()
        self.process.communicate(timeout=30)

    def restart(self):
        self.stop()
        self.start()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()
