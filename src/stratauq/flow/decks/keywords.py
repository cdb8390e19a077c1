"""Which keywords the proxy follows. Any other is reported as left out, or refused."""

from stratauq.errors import InputError

WAY_OUT = (
    "Use a coarse copy of the deck as the proxy instead: in the study file, give [proxy] that deck "
    "and your simulator's command."
)
SECTIONS = ("RUNSPEC", "GRID", "EDIT", "PROPS", "REGIONS", "SOLUTION", "SUMMARY", "SCHEDULE")

# These only size arrays, steer the simulator's numerics, or ask for output.
_INERT = """
    TITLE ECHO NOECHO END MESSAGES MESSAGE NOWARN WARN DEBUG EXTRAPMS COLUMNS NOSIM NOINSPEC
    NORSSPEC NOMONITO MONITOR MEMORY PARALLEL NSTACK NUPCOL CPR IMPLICIT TUNING TUNINGDP TUNINGL
    TUNINGS ZIPPY2 NEXTSTEP NEXT UNIFIN UNIFOUT MULTIN MULTOUT FMTIN FMTOUT PATHS SAVE NUMRES
    TABDIMS EQLDIMS REGDIMS WELLDIMS VFPPDIMS VFPIDIMS AQUDIMS FAULTDIM SMRYDIMS ACTDIMS UDQDIMS
    UDADIMS UDQPARAM WSEGDIMS NETWORK RPTRUNSP RPTGRID RPTGRIDL RPTINIT RPTPROPS RPTREGS RPTSOL
    RPTSMRY RPTSCHED RPTRST RPTONLY RPTONLYO OUTSOL WRFT WRFTPLT WPAVE SUMTHIN FILEUNIT BLACKOIL
    FILLEPS DRSDT SKIPREST
"""
# These edit arrays, each of which is judged as if it were a keyword itself.
_EDITS = (
    "EQUALS COPY ADD MULTIPLY MINVALUE MAXVALUE OPERATE OPERATER EQUALREG ADDREG MULTIREG COPYREG"
)
# The simulator has worked these into the pore volumes and transmissibilities of its INIT file.
_GEOMETRY = """
    DIMENS SPECGRID COORD ZCORN COORDSYS GDFILE DX DY DZ DXV DYV DZV TOPS DEPTHZ DEPTH ACTNUM PORO
    NTG PORV PERMX PERMY PERMZ TRANX TRANY TRANZ MULTX MULTY MULTZ MULTX- MULTY- MULTZ- MULTPV
    FAULTS MULTFLT MULTREGT MULTREGP MULTNUM FLUXNUM OPERNUM NNC EDITNNC EDITNNCR NONNC PINCH MINPV
    MINPVV MINPORV GRIDOPTS NEWTRAN MAPAXES MAPUNITS GRIDUNIT GDORIENT GRIDFILE NOGGF INIT BOX
    ENDBOX CART
"""
_MODELLED = """
    OIL WATER METRIC FIELD START SWOF SWFN SOF2 PVTW PVDO PVCDO ROCK DENSITY GRAVITY SATNUM PVTNUM
    EQLNUM FIPNUM EQUIL PRESSURE SWAT
"""
# Lift tables matter only under a THP limit, which is refused.
_WELLS = """
    DATES TSTEP WELSPECS COMPDAT COMPORD COMPLUMP WPIMULT WELOPEN WCONPROD WCONINJE WCONHIST
    WCONINJH WHISTCTL WELTARG WEFAC WLIST GRUPTREE VFPPROD VFPINJ WTEST
"""
EDITS = frozenset(_EDITS.split())
FOLLOWED = frozenset([*SECTIONS, *EDITS, *(_INERT + _GEOMETRY + _MODELLED + _WELLS).split()])

# In a schedule, any unknown keyword may be a control. These are known not to be.
NOT_CONTROLS = frozenset(["WELSEGS", "COMPSEGS", "WTRACER", "WTEMP", "WSALT", "UDQ"])

# With these, leaving the keyword out would answer another question altogether.
OTHER_MODELS = {
    **dict.fromkeys(["GAS", "DISGAS", "VAPOIL", "CO2STORE", "H2STORE", "SOLVENT"], "has gas"),
    **dict.fromkeys(
        ["COMPS", "THERMAL", "POLYMER", "FOAM", "SURFACT"], "is not plain oil and water"
    ),
    **dict.fromkeys(["DUALPORO", "DUALPERM"], "has two porosities"),
    **dict.fromkeys(["CARFIN", "RADFIN"], "has local grids"),
    **dict.fromkeys(["LAB", "PVT-M"], "is in neither METRIC nor FIELD units"),
    "RESTART": "starts from another run",
}


def refusal(reason: str) -> InputError:
    """The error for a deck that the proxy cannot stand in for."""
    return InputError(f"The proxy cannot run this deck: {reason}. {WAY_OUT}")


def screen(sections: dict[str, list[str]]) -> list[str]:
    """Sentences on the keywords, by section, that are left out. Some are refused instead."""
    sections = {section: names for section, names in sections.items() if section != "SUMMARY"}
    _require_oil_and_water({name for names in sections.values() for name in names})
    _require_known_controls(sections.get("SCHEDULE", []))
    left_out = []
    for section, names in sections.items():
        for name in dict.fromkeys(names):
            only_divides_reports = section == "REGIONS" and name.startswith("FIP")
            if name not in FOLLOWED and not only_divides_reports:
                left_out.append(f"The proxy leaves out {name}, in the {section} section.")
    return left_out


def _require_oil_and_water(present: set[str]) -> None:
    for name, what in OTHER_MODELS.items():
        if name in present:
            raise refusal(f"it {what} ({name})")
    if "DIMENS" not in present:
        raise InputError(
            "This is no deck: it has no DIMENS. Check that its lines end in LF or CRLF."
        )
    if not {"OIL", "WATER"} <= present:
        raise refusal("it lacks the phase OIL or WATER")


def _require_known_controls(schedule: list[str]) -> None:
    known = FOLLOWED | NOT_CONTROLS
    controls = [name for name in dict.fromkeys(schedule) if name not in known]
    # The INIT file knows nothing of later changes to the grid.
    controls += sorted(set(schedule) & {*_GEOMETRY.split(), *EDITS})
    if controls:
        raise refusal(f"it does not follow {', '.join(controls)} in the schedule")
