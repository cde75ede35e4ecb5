import re
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[1]


def test_the_python_example_runs(tmp_path, monkeypatch, capsys):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)[1]
    monkeypatch.chdir(tmp_path)
    exec(example, {})
    assert "Average precision: 0." in capsys.readouterr().out
    assert pd.read_csv("ranking.csv")["rank"].tolist() == list(range(1, 101))


def test_the_manuals_links_lead_to_files():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    links = [
        (page, link) for page in pages for link in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    ]
    assert links and [link for page, link in links if not (page.parent / link).exists()] == []
