"""Years for a front to travel 500 m under 10 bar: a stand-in for your simulator."""

import json
from pathlib import Path

porosity, k_md = float("{{ porosity }}"), float("{{ k }}")
end_point = {"low": 0.3, "base": 0.5, "high": 0.8}["{{ relperm }}"]

speed = k_md * 1e-15 * end_point / 1e-3 * 1e6 / 500 / porosity
Path("result.json").write_text(json.dumps({"years": 500 / speed / 3.156e7}))
