"""Check the GPU against the CPU if there is one, then time both networks beside their plain versions."""

import argparse
import platform
import time
from collections.abc import Callable, Sequence
from itertools import chain
from statistics import median

import torch

from benchmarks.detectors.gpu_checks import GPU_CHECKS
from benchmarks.detectors.races import contrastive_races, temporal_races
from engine.detectors import single_threaded


def seconds(work: Callable[[], object], device: str) -> float:
    """On the CPU the work has one thread, so its processor time is its time on a quiet machine."""
    clock = time.process_time if device == "cpu" else time.perf_counter
    start = clock()
    work()
    if device == "cuda":
        torch.cuda.synchronize()
    return clock() - start


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.detectors", description=__doc__)
    parser.add_argument("--repeats", type=int, default=5, help="timed rounds, after one to warm up")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the graphs' sizes")
    options = parser.parse_args(arguments)

    devices = {"cpu": f"CPU ({platform.machine()}), 1 thread"}
    if torch.cuda.is_available():
        devices["cuda"] = torch.cuda.get_device_name()
        for check in GPU_CHECKS:
            check("cuda")
            print(f"{check.__name__}: passed on {devices['cuda']}")
    else:
        print("No CUDA device: the GPU checks and timings are skipped.")

    print("\n| Work | Device | Ours, s | Plain, s | Times faster |\n|---|---|---|---|---|")
    for device, name in devices.items():
        with single_threaded():
            for race in chain(
                contrastive_races(device, options.scale), temporal_races(device, options.scale)
            ):
                rounds = [
                    (seconds(race.ours, device), seconds(race.plain, device))
                    for _ in range(options.repeats + 1)
                ]
                ours, plain = map(median, zip(*rounds[1:], strict=True))
                print(
                    f"| {race.title} | {name} | {ours:.3f} | {plain:.3f} | {plain / ours:.1f} |", flush=True
                )


if __name__ == "__main__":
    main()
