"""``python -m canopies``."""

from .cli import main

raise SystemExit(main())
