"""Joint counts of feature pairs, from one bitset for each value except a feature's first."""

import numpy as np

from featsift.arrays import Array
from featsift.kernels import jit_kernel

_PAIR_MASK = np.uint64(0x5555555555555555)
_NIBBLE_MASK = np.uint64(0x3333333333333333)
_BYTE_MASK = np.uint64(0x0F0F0F0F0F0F0F0F)
_BYTE_SUM_MULTIPLIER = np.uint64(0x0101010101010101)


@jit_kernel
def set_term_bits(bits: Array, pointers: Array, terms: Array, bit_indices: Array) -> None:
    """Set bit `bit_indices[row]` of `bits[term]` for each entry of a CSR matrix."""
    for row in range(len(bit_indices)):
        block = bit_indices[row] >> 6
        bit = np.uint64(1) << np.uint64(bit_indices[row] & 63)
        for i in range(pointers[row], pointers[row + 1]):
            bits[terms[i], block] |= bit


@jit_kernel
def compute_joint_entropy_sums(
    bits: Array,
    offsets: Array,
    counts: Array,
    totals: Array,
    class_starts: Array,
    selected_feature: int,
    n_log_n: Array,
) -> tuple[Array, Array]:
    """Return the pooled and per-class sums of n log n of each joint table with `selected_feature`.

    Class c occupies the blocks from `class_starts[c]` to `class_starts[c + 1]`. `counts` holds the
    population count of each bitset by class.
    """
    feature_count = len(offsets) - 1
    selected_offset = offsets[selected_feature]
    selected_value_count = offsets[selected_feature + 1] - selected_offset
    max_value_count = 0
    for feature in range(feature_count):
        max_value_count = max(max_value_count, offsets[feature + 1] - offsets[feature])
    pooled_sums = np.zeros(feature_count)
    class_sums = np.zeros(feature_count)
    pooled = np.zeros((max_value_count + 1, selected_value_count + 1), np.uint64)
    remaining_counts = np.zeros(selected_value_count + 1, np.uint64)
    for feature in range(feature_count):
        value_count = offsets[feature + 1] - offsets[feature]
        class_sum = 0.0
        for label in range(len(totals)):
            remaining_counts[selected_value_count] = totals[label]
            for selected_value in range(selected_value_count):
                remaining_counts[selected_value] = counts[selected_offset + selected_value, label]
                remaining_counts[selected_value_count] -= remaining_counts[selected_value]
            for value in range(value_count):
                row = offsets[feature] + value
                remainder = counts[row, label]
                for selected_value in range(selected_value_count):
                    count = np.uint64(0)
                    for block in range(class_starts[label], class_starts[label + 1]):
                        # The compiler reduces this to one popcount instruction.
                        word = bits[row, block] & bits[selected_offset + selected_value, block]
                        word -= (word >> np.uint64(1)) & _PAIR_MASK
                        word = (word & _NIBBLE_MASK) + ((word >> np.uint64(2)) & _NIBBLE_MASK)
                        count += (
                            ((word + (word >> np.uint64(4))) & _BYTE_MASK) * _BYTE_SUM_MULTIPLIER
                        ) >> np.uint64(56)
                    class_sum += n_log_n[count]
                    pooled[value, selected_value] += count
                    remaining_counts[selected_value] -= count
                    remainder -= count
                class_sum += n_log_n[remainder]
                pooled[value, selected_value_count] += remainder
                remaining_counts[selected_value_count] -= remainder
            for selected_value in range(selected_value_count + 1):
                class_sum += n_log_n[remaining_counts[selected_value]]
                pooled[value_count, selected_value] += remaining_counts[selected_value]
        pooled_sum = 0.0
        for value in range(value_count + 1):
            for selected_value in range(selected_value_count + 1):
                pooled_sum += n_log_n[pooled[value, selected_value]]
                pooled[value, selected_value] = 0
        pooled_sums[feature] = pooled_sum
        class_sums[feature] = class_sum
    return pooled_sums, class_sums
