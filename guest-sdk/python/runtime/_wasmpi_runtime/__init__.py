"""The Python that runs inside the guest, around a user's script."""

import sys

HOME = sys.prefix
LIBRARY = f"{HOME}/library"
OUTPUT = f"{HOME}/output"
