"""Construction of an ONNX graph. Tensors are identified by name, and numbers are float64."""

from collections.abc import Sequence
from hashlib import sha256
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from featsift.arrays import Array
from featsift.errors import InputError, format_option
from featsift.expressions import Expression, build_native_expression

ML_DOMAIN = "ai.onnx.ml"
# These are the earliest versions whose tree ensembles support double precision.
OPERATOR_SETS = {"": 21, ML_DOMAIN: 5}
_MAX_BYTE_COUNT = 2_000_000_000  # A protobuf message is limited to 2 GiB.


def validate_byte_count(byte_count: int) -> None:
    """Raise InputError if `byte_count` bytes of constants do not fit in an ONNX file."""
    if byte_count > _MAX_BYTE_COUNT:
        raise InputError(
            "This model exceeds the 2 GB limit of an ONNX file. Train again with a lower "
            f"{format_option('max_features')}, or with {format_option('learners')} set to ridge "
            "or boosting."
        )


class GraphBuilder:
    """ONNX nodes and constants, with generated names that cannot collide with `inputs`."""

    def __init__(self, inputs: list[str]) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._prefix = "_" * (1 + max(len(name) - len(name.lstrip("_")) for name in inputs))
        self._tensor_by_expression: dict[Expression, str] = {}
        self._constant_by_digest: dict[bytes, str] = {}
        self._constant_byte_count = 0
        self.zeros = self.add_node(
            "ConstantOfShape", self.add_node("Shape", inputs[0]), value=np.zeros(1, np.float64)
        )

    def _generate_name(self) -> str:
        return f"{self._prefix}{len(self.nodes) + len(self.constants)}"

    def _to_tensor_name(self, value: Any) -> str:
        """Return `value` if it is a tensor name, else the name of a constant that holds it.

        Equal constants are stored once, such as the kernel centers that all labels share.
        """
        if isinstance(value, str):
            return value
        constant = numpy_helper.from_array(np.asarray(value))
        content = constant.SerializeToString()
        digest = sha256(content).digest()
        if digest not in self._constant_by_digest:
            self._constant_byte_count += len(content)
            validate_byte_count(self._constant_byte_count)
            constant.name = self._generate_name()
            self._constant_by_digest[digest] = constant.name
            self.constants.append(constant)
        return self._constant_by_digest[digest]

    def add_node(
        self,
        operator_type: str,
        *inputs: Any,
        output: str = "",
        output_count: int = 1,
        domain: str = "",
        **attribute_values: Any,
    ) -> str:
        """Add an `operator_type` node and return the name of the first of its outputs.

        Any of `inputs` that is not a tensor name becomes a constant.
        """
        names = list(map(self._to_tensor_name, inputs))
        output = output or self._generate_name()
        outputs = [output, *(f"{output}.{index}" for index in range(1, output_count))]
        attributes = {
            key: numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
            for key, value in attribute_values.items()
        }
        self.nodes.append(
            helper.make_node(operator_type, names, outputs, domain=domain, **attributes)
        )
        return output

    def add_affine_map(self, matrix: str, weights: Array, offsets: Array | float) -> str:
        """Add the nodes for `matrix @ weights + offsets` and return the output name."""
        return self.add_node("Add", self.add_node("MatMul", matrix, weights), offsets)

    def concatenate_columns(self, blocks: Sequence[str]) -> str:
        """Add a node that concatenates `blocks` along axis 1 and return its output name."""
        return self.add_node("Concat", *blocks, axis=1)

    def select_columns(self, matrix: str, columns: Any) -> str:
        """Add a node that gathers `columns` from `matrix` and return its output name."""
        return self.add_node("Gather", matrix, np.asarray(columns, np.int64), axis=1)

    def cast_to_double(self, flags: str) -> str:
        """Add a node that casts `flags` to float64 and return its output name."""
        return self.add_node("Cast", flags, to=TensorProto.DOUBLE)

    def split_columns(self, matrix: str, width: int) -> list[Expression]:
        """Return one expression for each of the `width` columns of `matrix`."""
        return [
            build_native_expression(self.select_columns(matrix, [column]))
            for column in range(width)
        ]

    def add_expression(self, expression: Expression) -> str:
        """Add the nodes for `expression` once and return the name of its tensor [row, 1]."""
        if expression not in self._tensor_by_expression:
            self._tensor_by_expression[expression] = self._add_expression_nodes(expression)
        return self._tensor_by_expression[expression]

    def _add_expression_nodes(self, expression: Expression) -> str:
        operands = list(map(self.add_expression, expression.operands))
        value = expression.value
        match expression.operation:
            case "native":
                return value
            case "sum" if operands:
                weights = np.array(expression.weights)[:, None]
                return self.add_affine_map(self.concatenate_columns(operands), weights, value)
            case "sum":
                return self.add_node("Add", self.zeros, value)
            case "above":
                choices = self.add_node(
                    "Cast", self.add_node("Greater", *operands), to=TensorProto.INT64
                )
                return self.add_node("Gather", value, choices)
            case "greatest":
                return self.add_node(
                    "Gather",
                    value,
                    self.add_node("ArgMax", self.concatenate_columns(operands), axis=1),
                )
        operator_types = {"exp": "Exp", "min": "Min", "max": "Max", "divide": "Div"}
        return self.add_node(operator_types[expression.operation], *operands)
