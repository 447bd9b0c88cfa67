"""A reference implementation of RIPPER for one class, which evaluates conditions on all rows.

A rule is a list of (column, low, high). Rows are sampled in the same order as in the kernel.
"""

import numpy as np

EPSILON = 1e-6


def compute_subset_bits(n, k, probability):
    probability = np.clip(probability, 1e-12, 1 - 1e-12)
    return -k * np.log2(probability) - (n - k) * np.log2(1 - probability)


class ReferenceRipper:
    def __init__(self, X, nominal, positive, weights, min_cover, passes, seed):
        self.X = X
        self.nominal = nominal
        self.positive = positive
        self.weights = weights
        self.min_cover = min_cover
        self.random = np.random.RandomState(seed)
        value_counts = np.array([len(self.get_unique_values(j, True)) for j in range(X.shape[1])])
        self.condition_count = np.where(nominal, value_counts, 2 * (value_counts - 1))[
            value_counts > 1
        ].sum()
        self.rules = []
        for _ in range(passes + 1):
            for position in range(len(self.rules)):
                self.optimize_rule(position)
            self.add_rules()
            self.rules = self.remove_redundant_rules(self.rules)

    def get_unique_values(self, column, rows):
        return np.unique(self.X[rows & ~np.isnan(self.X[:, column]), column])

    def match_rule(self, rule):
        rows = np.ones(len(self.X), dtype=bool)
        for column, low, high in rule:
            rows &= (low <= self.X[:, column]) & (self.X[:, column] <= high)
        return rows

    def match_any_rule(self, rules):
        return sum(map(self.match_rule, rules), np.zeros(len(self.X))) > 0

    def sum_class_weights(self, rows):
        return self.weights @ (rows & self.positive), self.weights @ (rows & ~self.positive)

    def split_grow_prune(self, rows):
        prune_rows = np.zeros_like(rows)
        for row in np.flatnonzero(rows):
            class_rows = rows & (self.positive == self.positive[row])
            quota = class_rows.sum() // 3 - (class_rows & prune_rows).sum()
            prune_rows[row] = self.random.random_sample() * class_rows[row:].sum() < quota
        return rows & ~prune_rows, prune_rows

    def grow_rule(self, rule, grow_rows):
        rows = grow_rows & self.match_rule(rule)
        (total_positive, total_negative) = self.sum_class_weights(rows)
        best_gain = 0
        best_condition = None
        for column, nominal in enumerate(self.nominal):
            for value in self.get_unique_values(column, rows):
                for bounds in [(value, value)] if nominal else [(value, np.inf), (-np.inf, value)]:
                    p, n = self.sum_class_weights(rows & self.match_rule([(column, *bounds)]))
                    gain = p * np.log2(
                        (p + 1)
                        / (p + n + 1)
                        * (total_positive + total_negative + 1)
                        / (total_positive + 1)
                    )
                    if p + n >= self.min_cover and gain > best_gain + EPSILON:
                        best_gain = gain
                        best_condition = (column, *bounds)
        return self.grow_rule([*rule, best_condition], grow_rows) if best_condition else rule

    def prune_rule(self, rule, prune_rows, compute_score):
        prefixes = [rule[: length + 1] for length in range(len(rule))]
        return max(
            prefixes,
            key=lambda prefix: compute_score(
                *self.sum_class_weights(prune_rows & self.match_rule(prefix))
            ),
            default=[],
        )

    def compute_description_length(self, rules):
        covered = self.match_any_rule(rules)
        total = 0
        for k in map(len, rules):
            n = max(self.condition_count, k + 1)
            total += (
                np.log2(k) + 2 * np.log2(max(np.log2(k), 1)) + compute_subset_bits(n, k, k / n)
            ) / 2
        (true_positive, false_positive) = self.sum_class_weights(covered)
        (false_negative, true_negative) = self.sum_class_weights(~covered)
        prior = (true_positive + false_negative) / self.weights.sum()
        partitions = [
            (false_negative + true_negative, false_negative, 1 - prior),
            (true_positive + false_positive, false_positive, prior),
        ]
        (n, k, probability), (m, errors, _) = sorted(
            partitions, key=lambda partition: -partition[0]
        )
        total += compute_subset_bits(n, k, probability * (false_positive + false_negative) / n)
        return total + compute_subset_bits(m, errors, errors / max(m, EPSILON))

    def remove_redundant_rules(self, rules):
        for position in reversed(range(len(rules))):
            others = rules[:position] + rules[position + 1 :]
            p, n = self.sum_class_weights(
                self.match_rule(rules[position]) & ~self.match_any_rule(others)
            )
            if p <= n or self.compute_description_length(others) <= self.compute_description_length(
                rules
            ):
                rules = others
        return rules

    def add_rules(self):
        min_bits = np.inf
        while (bits := self.compute_description_length(self.rules)) <= min_bits + 64:
            min_bits = min(min_bits, bits)
            (grow_rows, prune_rows) = self.split_grow_prune(~self.match_any_rule(self.rules))
            rule = self.prune_rule(
                self.grow_rule([], grow_rows), prune_rows, lambda p, n: (p + 1) / (p + n + 2)
            )
            if not rule:
                return
            self.rules.append(rule)

    def optimize_rule(self, position):
        before = self.rules[:position]
        after = self.rules[position + 1 :]
        grow_rows, prune_rows = self.split_grow_prune(~self.match_any_rule(before + after))
        for start in (self.rules[position], []):  # the revision, then the replacement
            if rule := self.prune_rule(
                self.grow_rule(start, grow_rows), prune_rows, lambda p, n: p - n
            ):
                candidate_rules = [*before, rule, *after]
                if (
                    self.compute_description_length(self.remove_redundant_rules(candidate_rules))
                    <= self.compute_description_length(self.remove_redundant_rules(self.rules))
                    - EPSILON
                ):
                    self.rules = candidate_rules
