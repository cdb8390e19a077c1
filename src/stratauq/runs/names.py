"""The names that tables give to ids, labels, times and results."""

import re
from functools import partial

any_case = partial(re.compile, flags=re.IGNORECASE)
_NUMBER = r"[ _.-]?(id|no|nr|num|number|index|idx|#)\.?"

PROXY = "proxy:"  # in our own runs.csv, before an output's name
UNIT = "_unit"  # after it
PEST_KEY = "input_run_id"  # beside it, PEST++'s run_id only counts the rows

ROW_NUMBER = any_case(r"\(unnamed\)|unnamed: \d+|index|row|#|no\.?|nr\.?")
ID = any_case(
    rf"%?(run|real|reali[sz]ation|sim|simulation|eval|input_run|iens|mcmc)({_NUMBER}|[ _]?name)?"
    rf"|(case|sample|model|member|job|experiment|trial){_NUMBER}|id|\(unnamed\)|unnamed: \d+"
)
# These name the runs in some tables, and an input in others.
MAYBE_ID = any_case(
    r"(case|sample|model|member|job|experiment|trial|scenario|iter|iteration)([ _]?name)?|name"
    rf"|.*[ _]id|{ROW_NUMBER.pattern}"
)
ANY_ID = any_case(f"{ID.pattern}|{MAYBE_ID.pattern}")
REALIZATION = any_case(rf"(real|reali[sz]ation|iens)({_NUMBER}|[ _]?name)?")
SEED = any_case(r"(.*[ _:])?seed")
ENSEMBLE = any_case(rf"ensemble({_NUMBER}|[ _]?name)?|iter(ation)?({_NUMBER})?")
ENSEMBLE_LEVEL = any_case(r".*(prior|posterior).*|(.*[ _/-])?iter(ation)?[ _-]?\d+")
LABEL = any_case(rf"sens(name|case|type)|timestamp|run_(error|folder|design)|{SEED.pattern}")
TEXT_LABEL = any_case(
    r"(.*[ _])?(folder|comments?|notes?|remarks?)|(run)?path|description|%?interface"
)
TIME = any_case(
    r"((?-i:t)|((sim|simulation|report)[ _]?)?(time|date|step)|datetime|t(ime)?step|dates|days?"
    r"|months?|years?|hours?|pvi)([ _]*[\[(_].*)?"
)
PART = any_case(
    r"(zone|region|layer|segment|well|group|facies|licen[cs]e|compartment|block|source"
    rf"|fluid_zone|fip[a-z]*|(?-i:T))({_NUMBER}|[ _]?name)?"
)
SERIES = any_case(r"(.+)@[+-]?\.?\d.*")
DAKOTA_RESPONSE = any_case(r"(response_fn|obj_fn|nln_(in)?eq_con|least_sq_term)(_\d+)*")
VECTOR = re.compile(
    r"([FGWRC][OWGLV][PI][RT]H?|[FGW](WCT|GOR|GLR|BHP|THP)H?|[FR][OWG]IP[LG]?|[FRB]PR|[FR]OE)"
    r"([:_].*)?|MISFIT:.*|TCPU"
)
# ERT writes GROUP:NAME. A short group may be a summary keyword that VECTOR does not know.
ERT_PARAMETER = re.compile(r"(?![ABCGRSW][A-Z]{2,4}:)\w+:.+")
# A date, or a number with its unit.
QUANTITY = any_case(
    r"\d{1,4}[ ./-](\d\d?|[a-z]{3})[ ./-]\d{1,4}( 00:00:00)?|[$€£]\s*[\d.,]+"
    r"|[+-]?\d+([.,]\d+\s*|\s+)[^\d\s]\S*"
)
COST = any_case(r"(.*[ _])?(t?cpu|elapsed|(run|wall)[ _]?(time|clock))([ _].*)?")


def is_proxy(column: str) -> bool:
    """Whether a column holds a cheap model's values of an output."""
    return column.startswith(PROXY) and not column.endswith(UNIT)
