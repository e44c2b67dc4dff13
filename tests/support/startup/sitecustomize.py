"""Python runs this as each of the tests' processes starts.

A quarter of the time to import torch or Prefect would go on searching them for garbage.
"""

import gc

gc.set_threshold(200_000)
