"""Heuristics that infer a column's role from its name."""

import re

_STUDY_SUBJECT_WORDS = frozenset(
    {"patient", "subject", "subj", "speaker", "participant", "proband"}
)
_OTHER_SUBJECT_WORDS = frozenset({
    "donor", "customer", "cust", "client", "user", "person", "individual", "volunteer", "member",
    "student", "pupil", "employee", "player", "athlete", "driver", "author", "writer", "signer",
    "reviewer", "respondent", "animal", "mouse", "rat", "household", "account", "molecule",
    "compound", "specimen", "usubj", "pid", "mrn", "eid", "id",
})  # fmt: skip
# Without a word such as `id`, each of these is as likely to name a category.
_SPECIMEN_WORDS = frozenset({"sample", "case"})
_ID_WORDS = frozenset({"id", "uuid", "guid"})
_CODE_WORDS = _ID_WORDS | {"no", "nr", "nbr", "num", "number", "name", "code", "key", "identifier"}
# An ID of one of these denotes a category, which also occurs in new rows.
_CATEGORY_WORDS = frozenset({
    "type", "kind", "category", "cat", "subcategory", "class", "status", "level", "grade", "tier",
    "segment", "source", "channel", "reason", "method", "mode", "disposition", "genre", "topic",
    "country", "state", "region", "province", "city", "language", "currency", "gender", "race",
    "education", "occupation", "industry", "sector", "department", "brand", "color", "colour",
    "plan", "hour", "weekday", "month", "zip", "postcode",
})  # fmt: skip

_TIME_WORDS = frozenset(
    {"date", "time", "timestamp", "datetime", "dt", "ts", "day", "week", "month"}
)
_ELAPSED_TIME_WORDS = _TIME_WORDS - {"month"} | {"t", "year", "period", "step", "timestep"}
_NEUTRAL_WORDS = _TIME_WORDS | {
    "at",
    "on",
    "of",
    "d",
    "utc",
    "local",
    "stamp",
    "period",
    "year",
    "ds",
}
_EVENT_WORDS = frozenset({
    "event", "order", "ordered", "purchase", "sale", "sales", "sold", "transaction", "trans", "txn",
    "tx", "invoice", "payment", "trade", "booking", "created", "creation", "posted", "post",
    "published", "publication", "sent", "received", "submitted", "submission", "issue", "issued",
    "application", "applied", "claim", "incident", "accident", "report", "reported", "review",
    "record", "recorded", "recording", "measured", "measurement", "observed", "observation", "obs",
    "reading", "sample", "sampled", "sampling", "collected", "collection", "visit", "admission",
    "admit", "admitted", "encounter", "appointment", "exam", "inspection", "log", "logged", "click",
    "call", "request", "pickup", "departure", "flight", "game", "match", "snapshot", "tweet",
})  # fmt: skip
_ATTRIBUTE_WORDS = frozenset(
    {"birth", "birthdate", "birthday", "born", "dob", "expiry", "expiration"}
)
_COMPOUND_PATTERN = re.compile(r"(.{3,}?)(id|date|time)")


def _split_words(name: str) -> list[str]:
    """Return the words of `name`, alike for `MouseID`, `mouse_id`, `Mouse ID` and `mouseid`.

    `#` is read as `no` (number).
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).replace("#", " no ").casefold()
    words: list[str] = []
    for word in re.findall(r"[^\W_]+", spaced):
        match = _COMPOUND_PATTERN.fullmatch(word)
        is_compound = match and any(
            match[1] in vocabulary
            for vocabulary in (_STUDY_SUBJECT_WORDS, _OTHER_SUBJECT_WORDS, _EVENT_WORDS)
        )
        words += match.groups() if match and is_compound else [word]
    return words


def find_subject_word(name: str) -> str | None:
    """Return the subject noun that `name` denotes, or None.

    It is `patient` for `Patient`, `patient_no` and `study_patient_id`, but None for `patient_age`.
    """
    words = _split_words(name)
    if len(words) == 2 and words[0] in _ID_WORDS:
        words.reverse()
    if len(words) > 1 and words[-1] in _CODE_WORDS:
        words = words[-2:-1]
        if words[0] in _SPECIMEN_WORDS:
            return words[0]
    return (
        words[0]
        if len(words) == 1 and words[0] in _STUDY_SUBJECT_WORDS | _OTHER_SUBJECT_WORDS
        else None
    )


def is_study_subject_name(name: str) -> bool:
    """Return whether `name` denotes study subjects, of which there may be very few."""
    return find_subject_word(name) in _STUDY_SUBJECT_WORDS


def is_entity_id_name(name: str) -> bool:
    """Return whether `name` is an entity ID, like `store_id` and `id` but not `store_type_id`."""
    words = _split_words(name)
    return bool(words) and words[-1] in _ID_WORDS and _CATEGORY_WORDS.isdisjoint(words[-2:-1])


def is_category_name(name: str) -> bool:
    """Return whether `name` denotes a category that recurs in new rows, like `product_type`."""
    words = [word for word in _split_words(name) if word not in _CODE_WORDS]
    return not _CATEGORY_WORDS.isdisjoint(words[-1:])


def is_elapsed_time_name(name: str) -> bool:
    """Return whether `name` denotes a number that counts time, like `year` or `time_step`."""
    words = _split_words(name)
    return bool(words) and set(words) <= _ELAPSED_TIME_WORDS


def is_time_name(name: str) -> bool:
    """Return whether `name` contains a word for a date or time."""
    return not _TIME_WORDS.isdisjoint(_split_words(name))


def is_event_time_name(name: str) -> bool:
    """Return whether `name` denotes the time of the row's event.

    `date`, `order_date` and `created_at` do; `signup_date` and `last_order_date` do not.
    """
    words = _split_words(name)
    return bool(words) and set(words) <= _NEUTRAL_WORDS | _EVENT_WORDS


def is_attribute_date_name(name: str) -> bool:
    """Return whether `name` is a date attribute of the subject, such as a date of birth."""
    return not _ATTRIBUTE_WORDS.isdisjoint(_split_words(name))
