import os
import subprocess
import sys

SCRIPT = """
import lightgbm, numpy as np, psutil
from engine.detectors import BoostedTrees, Examples, TreeSettings
from engine.ranking.starter.model import SHIPPED_FILE, StarterModel

features = np.random.default_rng(0).random((5000, 30), np.float32)
examples = Examples(np.arange(5000), (features[:, 0] > 0.5).astype(np.int8), np.ones(5000))
before = psutil.Process().num_threads()
StarterModel.read(SHIPPED_FILE)
trees = BoostedTrees.fit(features, examples, TreeSettings(rounds=20), 0)
trees.score(features), trees.attributions(features[:500])
print(psutil.Process().num_threads() - before)
"""


def test_trees_start_no_openmp_thread():
    """Beside torch, one would crash the process on macOS."""
    environment = os.environ | {"OMP_NUM_THREADS": "4"}
    started = subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment, text=True)
    assert int(started) == 0
