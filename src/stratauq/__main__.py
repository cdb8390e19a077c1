"""``python -m stratauq``."""

from stratauq.cli import main

raise SystemExit(main())
