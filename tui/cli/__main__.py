import sys

from autosci.tui.cli.main import main

sys.exit(main())
