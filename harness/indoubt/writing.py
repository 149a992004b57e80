"""Writing a file so that a full disk or a kill leaves the older one whole."""

import os
import shutil
from pathlib import Path


def write_whole(file: Path, content: str) -> None:
    real = Path(os.path.realpath(file))
    is_stream = file.exists() and (not file.is_file() or str(file).startswith(("/dev/std", "/dev/fd/")))
    if is_stream or os.path.ismount(real) or not os.access(real.parent, os.W_OK):  # these cannot be replaced
        file.write_text(content, encoding="utf-8")
        return
    draft = real.with_name(f".indoubt-{os.getpid()}.tmp")
    try:
        draft.write_text(content, encoding="utf-8")
        if real.exists():
            shutil.copymode(real, draft)
        draft.replace(real)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(file)) from None
    finally:
        draft.unlink(missing_ok=True)
