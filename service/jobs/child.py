"""One fit, in a process of its own that yields to the service and can be killed.

These processes are forked from one that has imported this module, so a fit starts at once.
"""

import multiprocessing
import os
import signal
import threading
import traceback
from multiprocessing.connection import Connection

from detector import DetectorError, fits
from service.documents import to_json
from service.jobs.packing import Request, squeeze
from service.reports import document, outputs


def main(packed: bytes, parent: Connection) -> None:
    """Send the parent each share that is done, and then the outputs or else why there are none."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the worker decides what Ctrl-C means
    os.nice(19)
    threading.Thread(target=_follow_parent, daemon=True).start()
    try:
        kind, columns, options = Request.unpack(packed)
        found = fits.fit(kind, columns, lambda share: parent.send(0.9 * share), **options)
        files = {
            "result": to_json(found.result),
            "draws": outputs.draws_json(found),
            "report": document.body(outputs.describe(found)).encode(),
        }
        if "settings" in found.result:
            files["settings"] = to_json(found.result["settings"])
        ok = found.result["diagnostics"]["ok"]
        parent.send((ok, {name: squeeze(file) for name, file in files.items()}))
    except DetectorError as error:
        parent.send(str(error))
    except Exception as error:
        traceback.print_exc()
        parent.send(f"the fit failed with {type(error).__name__}; the worker's log has the cause")


def _follow_parent() -> None:
    if worker := multiprocessing.parent_process():
        worker.join()
        os._exit(1)
