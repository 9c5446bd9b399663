import sys

from acdfrepro.cli import main

sys.exit(main())
