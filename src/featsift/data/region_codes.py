"""Detection of columns in which NA means North America or Namibia, not a missing value."""

import re
from collections.abc import Collection

_REGIONS = "AF AN AP AS EU ME OC SA UK AMER ANZ APAC APJ ASIA EMEA EUR JPN LAC LATAM MEA MENA ROW"
_COUNTRIES = """
AD AE AF AG AI AL AM AO AQ AR AS AT AU AW AX AZ BA BB BD BE BF BG BH BI BJ BL BM BN BO BQ BR BS BT
BV BW BY BZ CA CC CD CF CG CH CI CK CL CM CN CO CR CU CV CW CX CY CZ DE DJ DK DM DO DZ EC EE EG EH
ER ES ET FI FJ FK FM FO FR GA GB GD GE GF GG GH GI GL GM GN GP GQ GR GS GT GU GW GY HK HM HN HR HT
HU ID IE IL IM IN IO IQ IR IS IT JE JM JO JP KE KG KH KI KM KN KP KR KW KY KZ LA LB LC LI LK LR LS
LT LU LV LY MA MC MD ME MF MG MH MK ML MM MN MO MP MQ MR MS MT MU MV MW MX MY MZ NC NE NF NG NI NL
NO NP NR NU NZ OM PA PE PF PG PH PK PL PM PN PR PS PT PW PY QA RE RO RS RU RW SA SB SC SD SE SG SH
SI SJ SK SL SM SN SO SR SS ST SV SX SY SZ TC TD TF TG TH TJ TK TL TM TN TO TR TT TV TW TZ UA UG UM
US UY UZ VA VC VE VG VI VN VU WF WS YE YT ZA ZM ZW
"""  # ISO 3166-1
_REGION_CODES = frozenset(f"{_REGIONS} {_COUNTRIES}".split())
_OTHER_CODE = re.compile("[ACGT]{2}|SI|NO")


def are_region_codes(values: Collection[object]) -> bool:
    """Return whether at least 90% of `values` are region or country codes.

    Among other codes, such as genotypes or the tumor responses CR, PR and PD, NA is a missing
    value.
    """
    region_codes = [value for value in values if value in _REGION_CODES]
    is_ambiguous = all(_OTHER_CODE.fullmatch(str(code)) for code in region_codes)
    return 10 * len(region_codes) >= 9 * len(values) and not is_ambiguous
