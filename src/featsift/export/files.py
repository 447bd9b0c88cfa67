"""Output of an exported model to a file."""

from pathlib import Path

from featsift.errors import InputError, MissingDependencyError
from featsift.io.output.atomic import write_files
from featsift.model.model import Model


def export_model(model: Model, file: Path) -> None:
    """Write `model` to `file` in ONNX format. The suffix of `file` must be `.onnx`."""
    if file.suffix.lower() != ".onnx":
        raise InputError(f"The export format is ONNX, so the name of {file} must end in .onnx.")
    try:
        from featsift.export.onnx_model import serialize_onnx_model
    except ModuleNotFoundError:
        raise MissingDependencyError(
            "Export needs onnx, which is not installed. Run `pip install onnx`."
        ) from None
    write_files({file: serialize_onnx_model(model)})
