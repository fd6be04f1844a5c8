"""Imported once by the process that fits are forked from, to do what each would do again."""

import gc
import os

from threadpoolctl import threadpool_limits

from detector import fits

os.nice(19)
threadpool_limits(1)  # a fit gets one core, and its result does not depend on how many there are
fits.warm_up()
gc.freeze()
