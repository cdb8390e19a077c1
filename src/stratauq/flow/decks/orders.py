"""The wells' limits. The parser's schedule does not say which apply, so its records are read."""

from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from stratauq.flow.decks.keywords import refusal
from stratauq.flow.decks.parsing import Units, items
from stratauq.units import ATMOSPHERE, BAR, DAY

RATES = ("WRAT", "ORAT", "LRAT", "RESV")  # in the order of ``Controls.rate_limits``
HIGHEST_PRESSURE = 6895 * BAR  # an injector's default limit
CONTROLS = ("WCONPROD", "WCONINJE", "WCONHIST", "WCONINJH")
WELL_KEYWORDS = (*CONTROLS, "WELTARG", "WELSPECS", "WEFAC", "WTEST")


@dataclass
class Orders:
    """What the keywords so far ask of one well, in SI.

    Attributes
    ----------
    observed, voidage
        In a history: the rates of water and oil, and whether their reservoir volume is the limit.
    last
        The keyword that last set the well's controls.
    """

    limits: dict[str, float] = field(default_factory=dict)
    pressure: float = ATMOSPHERE
    observed: tuple[float, float] | None = None
    voidage: bool = False
    last: str = ""
    uptime: float = 1.0
    crossflow: bool = True
    shuts_in: bool = True
    retested: bool = False
    renewed: bool = False


class Ledger:
    """The wells' orders, as the schedule's records change them."""

    def __init__(self, units: Units) -> None:
        self.units = units
        self.history_mode = "NONE"
        self.orders: dict[str, Orders] = {}
        self.lists: dict[str, set[str]] = {}

    def enter(self, keyword: str, record: Any) -> None:
        """Apply one record. Those of other keywords are the parser's business."""
        if keyword == "WLIST":
            self._list(record[0].value, record[1].value, record[2].get_data_list())
        elif keyword == "WHISTCTL":
            self._set_history_mode(*items(record).values())
        elif keyword in WELL_KEYWORDS:
            pattern, values = record[0].value, items(record)
            if keyword == "WELSPECS" and not self._wells(pattern):
                self.orders[pattern] = Orders(dict.fromkeys(RATES, 0.0))
            for name in self._wells(pattern):
                self._apply(keyword, name, values)

    def _apply(self, keyword: str, name: str, values: dict[str, Any]) -> None:
        orders = self.orders[name]
        match keyword:
            case "WELSPECS":
                orders.crossflow = values["CROSSFLOW"] != "NO"
                orders.shuts_in = values["AUTO_SHUTIN"] != "STOP"
            case "WTEST":
                orders.retested = "P" in (values["REASON"] or "")
            case "WEFAC":
                orders.uptime = values["EFFICIENCY_FACTOR"]
            case "WELTARG":
                self._retarget(name, orders, values)
                orders.renewed = True
            case "WCONPROD":
                self._produce(name, orders, values)
            case "WCONINJE":
                self._inject(name, orders, values)
            case "WCONHIST":
                self._produce_as_observed(name, orders, values)
            case "WCONINJH":
                self._inject_as_observed(name, orders, values)
        if keyword in CONTROLS:
            orders.last, orders.renewed = keyword, True

    def _set_history_mode(self, mode: str, ends_at_limit: str) -> None:
        if ends_at_limit == "YES":
            raise refusal("WHISTCTL ends the run at a pressure limit")
        self.history_mode = mode
        for name, orders in self.orders.items():
            if orders.last == "WCONHIST" and mode != "NONE":
                self._match(name, orders, mode)

    def _produce(self, name: str, orders: Orders, values: dict[str, Any]) -> None:
        _require(name, values["CMODE"], (*RATES, "BHP", None), values["THP"])
        given = {key: values[key] for key in RATES if values[key] is not None}
        orders.limits = {key: self._rate(name, value) for key, value in given.items()}
        orders.pressure = self._pressure(name, values["BHP"], ATMOSPHERE)
        orders.observed, orders.voidage = None, False

    def _inject(self, name: str, orders: Orders, values: dict[str, Any]) -> None:
        _require_water(name, values["TYPE"])
        _require(
            name, values["CMODE"], ("RATE", "RESV", "BHP"), values["THP"] and values["VFP_TABLE"]
        )
        given = {"WRAT": values["RATE"], "RESV": values["RESV"]}
        orders.limits = {key: self._rate(name, x) for key, x in given.items() if x is not None}
        orders.pressure = self._pressure(name, values["BHP"], HIGHEST_PRESSURE)
        orders.observed, orders.voidage = None, False

    def _produce_as_observed(self, name: str, orders: Orders, values: dict[str, Any]) -> None:
        if orders.last != "WCONHIST" or not (orders.limits or orders.voidage):
            orders.pressure = ATMOSPHERE  # a limit lasts from one rate of a history to the next
        orders.observed = (
            self._rate(name, values["WRAT"] or 0),
            self._rate(name, values["ORAT"] or 0),
        )
        mode = values["CMODE"] if self.history_mode == "NONE" else self.history_mode
        self._match(name, orders, mode)
        if mode == "BHP":
            orders.pressure = self._pressure(name, values["BHP"], ATMOSPHERE)

    def _match(self, name: str, orders: Orders, mode: str) -> None:
        _require(name, mode, (*RATES, "BHP"))
        water, oil = orders.observed or (0.0, 0.0)
        rates = {"WRAT": water, "ORAT": oil, "LRAT": water + oil}
        orders.limits = {mode: rates[mode]} if mode in rates else {}
        orders.voidage = mode == "RESV"

    def _inject_as_observed(self, name: str, orders: Orders, values: dict[str, Any]) -> None:
        _require_water(name, values["TYPE"])
        if orders.last != "WCONINJH" or not orders.limits:
            orders.pressure = HIGHEST_PRESSURE
        rate = self._rate(name, values["RATE"] or 0)
        orders.limits = {"WRAT": rate}
        orders.observed, orders.voidage = (rate, 0.0), False
        if values["CMODE"] == "BHP":
            orders.limits = {}
            orders.pressure = values["BHP"]  # no UDQ can replace this one, so it is in SI

    def _retarget(self, name: str, orders: Orders, values: dict[str, Any]) -> None:
        mode = values["CMODE"]
        _require(name, mode, (*RATES, "BHP", "GRAT"))
        if values["NEW_VALUE"] is None:
            raise refusal(f"WELTARG gives well {name} no value")
        if mode == "BHP":
            orders.pressure = self._pressure(name, values["NEW_VALUE"], orders.pressure)
        elif mode != "GRAT":  # there is no gas to limit
            rate = self._rate(name, values["NEW_VALUE"])
            if orders.last == "WCONHIST" and orders.observed and mode in ("WRAT", "ORAT"):
                water, oil = orders.observed
                orders.observed = (rate, oil) if mode == "WRAT" else (water, rate)
            orders.limits = orders.limits | {mode: rate}

    def _list(self, name: str, action: str, patterns: list[str]) -> None:
        wells = {well for pattern in patterns for well in self._wells(pattern)}
        if action == "MOV":
            self.lists = {key: members - wells for key, members in self.lists.items()}
        before = set() if action == "NEW" else self.lists.get(name, set())
        self.lists[name] = before - wells if action == "DEL" else before | wells

    def _wells(self, pattern: str) -> list[str]:
        if pattern in self.orders:
            return [pattern]
        if pattern.startswith("*") and len(pattern) > 1:
            lists = [
                wells for key, wells in self.lists.items() if fnmatchcase(key[1:], pattern[1:])
            ]
            return sorted(set().union(*lists))
        return [name for name in self.orders if fnmatchcase(name, pattern.lstrip("\\"))]

    def _rate(self, name: str, value: float | str) -> float:
        return _number(name, value) * self.units.volume / DAY

    def _pressure(self, name: str, value: float | str | None, default: float) -> float:
        return _number(name, value) * self.units.pressure if value else default


def _number(name: str, value: float | str) -> float:
    if isinstance(value, str):
        raise refusal(f"a limit of well {name} is the user-defined quantity {value}")
    return value


def _require(name: str, mode: str | None, known: tuple[str | None, ...], thp: Any = None) -> None:
    if thp:
        raise refusal(f"well {name} is under THP control")
    if mode not in known:
        raise refusal(f"well {name} is under {mode} control")


def _require_water(name: str, phase: str) -> None:
    if not phase.startswith("WAT"):
        raise refusal(f"well {name} injects {phase}")
