"""`python -m dustlab`"""

import sys

from dust_app.cli import main

if __name__ == "__main__":
    sys.exit(main())
