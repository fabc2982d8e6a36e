"""``python -m crosslu.cli``."""

from crosslu.cli import main

main()
