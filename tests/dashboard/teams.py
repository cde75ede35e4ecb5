"""A team's settings file."""

import json


def write_team(parent, url="http://127.0.0.1:8501", provider="http://127.0.0.1:8502", **changes):
    (parent / "shared").mkdir(exist_ok=True)
    tables = {
        "auth": {
            "redirect_uri": f"{url}/oauth2callback",
            "cookie_secret": "0123456789abcdef" * 4,
            "client_id": "ledgerhound",
            "client_secret": "for-tests",
            "server_metadata_url": f"{provider}/metadata",
        },
        "team": {"users": ["Analyst@example.test", "id-7"], "folder": "shared"},
    }
    lines = []
    for table, settings in tables.items():
        lines.append(f"[{table}]")
        lines += [f"{name} = {json.dumps(changes.get(name, value))}" for name, value in settings.items()]
    (parent / "team.toml").write_text("\n".join(lines))
    return parent / "team.toml"
