"""The `drug_class` table, from rules on generic names, because CMS gives no classes.

A word of a name belongs to a class if it has the class's stem, which catches drugs yet to come, or if it
is a known member or the start of one, which catches what CMS shortens to fit 30 characters.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

_NAME_WIDTH = 30
_SHORTEST_ABBREVIATION = 6
_SHORTEST_CUT_WORD = 5  # with four letters, PROP(ionate) would be propranolol


@dataclass(frozen=True)
class _Rule:
    name: str
    members: str = ""
    stem: str = ""  # a pattern, searched for in each word
    unless: str = ""  # a pattern for words that have the stem and are something else

    def matches(self, word: str, shortest: int) -> bool:
        if self.unless and re.search(self.unless, word):
            return False
        if self.stem and re.search(self.stem, word):
            return True
        return len(word) >= shortest and any(member.startswith(word) for member in self.members.split())


_RULES = {
    "GLP1": _Rule(
        "GLP-1 receptor agonists",
        "ALBIGLUTIDE DULAGLUTIDE EXENATIDE LIRAGLUTIDE LIXISENATIDE SEMAGLUTIDE TIRZEPATIDE",
        stem=r".GLUTID|ENATID|GLIPRON|(PA|TRU|DU)TIDE$",
        unless=r"^(TEDU|APRA|GLEPA|ELSI)GLUT",  # GLP-2, for short bowel syndrome
    ),
    "SGLT2": _Rule(
        "SGLT2 inhibitors",
        "BEXAGLIFLOZIN CANAGLIFLOZIN DAPAGLIFLOZIN EMPAGLIFLOZIN ERTUGLIFLOZIN SOTAGLIFLOZIN",
        stem="GLIFL",
    ),
    "DPP4": _Rule("DPP-4 inhibitors", "ALOGLIPTIN LINAGLIPTIN SAXAGLIPTIN SITAGLIPTIN", stem=r".GLIP(T|$)"),
    "BIGUANIDE": _Rule("Biguanides", "METFORMIN", stem="FORMIN$"),
    "SULFONYLUREA": _Rule(
        "Sulfonylureas",
        "GLIBENCLAMIDE GLICLAZIDE GLIMEPIRIDE GLIPIZIDE GLYBURIDE TOLAZAMIDE TOLBUTAMIDE",
        stem="^(CHLORPROP|ACETOHEX)",
    ),
    "INSULIN": _Rule("Insulins", stem="^INSULI?N$"),
    "DOAC": _Rule(
        "Direct oral anticoagulants",
        "APIXABAN BETRIXABAN DABIGATRAN EDOXABAN RIVAROXABAN",
        stem="XABAN$|GATRAN$|[DV]EXIAN$",
    ),
    "WARFARIN": _Rule("Warfarin", "WARFARIN"),
    "STATIN": _Rule(
        "Statins",
        "ATORVASTATIN FLUVASTATIN LOVASTATIN PITAVASTATIN PRAVASTATIN ROSUVASTATIN SIMVASTATIN",
        stem="VASTAT",  # not STATIN: nystatin, cilastatin and pentostatin have that
    ),
    "PPI": _Rule(
        "Proton pump inhibitors",
        "DEXLANSOPRAZOLE ESOMEPRAZOLE LANSOPRAZOLE OMEPRAZOLE PANTOPRAZOLE RABEPRAZOLE",
        stem="PRAZOLE?$",  # not alprazolam
        unless="PIPRAZOL",
    ),
    "ARB": _Rule(
        "Angiotensin II receptor blockers",
        "AZILSARTAN CANDESARTAN EPROSARTAN IRBESARTAN LOSARTAN OLMESARTAN TELMISARTAN VALSARTAN",
        stem=".SARTA?N",
    ),
    "ACEI": _Rule(
        "ACE inhibitors",
        """BENAZEPRIL CAPTOPRIL ENALAPRIL FOSINOPRIL LISINOPRIL MOEXIPRIL PERINDOPRIL QUINAPRIL RAMIPRIL
        TRANDOLAPRIL""",
        stem="..PRIL(AT)?$",
    ),
    "BETA_BLOCKER": _Rule(
        "Beta blockers, other than eye drops",
        """ACEBUTOLOL ATENOLOL BISOPROLOL CARVEDILOL LABETALOL METOPROLOL NADOLOL NEBIVOLOL PINDOLOL
        PROPRANOLOL SOTALOL""",
        stem="(OLOL|ALOL|DILOL)$",
        unless="^(TIMOLOL|LEVOBUNOLOL|CARTEOLOL|METIPRANOLOL|STANOZOLOL)",  # four for glaucoma, one steroid
    ),
    "SSRI": _Rule(
        "Selective serotonin reuptake inhibitors",
        "CITALOPRAM ESCITALOPRAM FLUOXETINE FLUVOXAMINE PAROXETINE SERTRALINE",
    ),
    "SNRI": _Rule(
        "Serotonin and norepinephrine reuptake inhibitors",
        "DESVENLAFAXINE DULOXETINE LEVOMILNACIPRAN MILNACIPRAN VENLAFAXINE",
        stem="FAXINE$|NACIPRAN$",
    ),
    "ATYPICAL_ANTIPSYCHOTIC": _Rule(
        "Atypical antipsychotics",
        """ARIPIPRAZOLE ASENAPINE BREXPIPRAZOLE CARIPRAZINE CLOZAPINE ILOPERIDONE LUMATEPERONE LURASIDONE
        OLANZAPINE PALIPERIDONE PIMAVANSERIN QUETIAPINE RISPERIDONE ZIPRASIDONE""",
        stem="PIPRAZOL|PERIDONE$|ASIDONE$",
        unless="^(DAPIPRAZ|DOMPERID)",  # an eye drop and an antiemetic
    ),
    "ANTIDEMENTIA": _Rule(
        "Drugs for dementia",
        "ADUCANUMAB DONANEMAB DONEPEZIL GALANTAMINE LECANEMAB MEMANTINE RIVASTIGMINE TACRINE",
        stem="GALANTAMIN|PEZIL$",
    ),
}
CLASS_NAMES: dict[str, str] = {drug_class: rule.name for drug_class, rule in _RULES.items()}

# Part D pays for insulin's syringes, pens and pumps too, and their names hold the word.
_SUPPLIES = re.compile(
    r"\b(SYR|NEEDL|NDL|PUMP|PMP|PEN\b|DEVICE|SUPPL|ADMIN|CONTROLLER|CHAMBER|INFUSION SET|DILUENT|DILUTING)"
)


def classes_of(generic_name: str) -> list[str]:
    """A combination belongs to the class of each of its ingredients."""
    name = generic_name.strip().upper()
    if _SUPPLIES.search(name) and "INSUL" in name:
        return []
    words = dict.fromkeys(re.findall("[A-Z]+", name), _SHORTEST_ABBREVIATION)
    if len(name) == _NAME_WIDTH and (cut := re.search("[A-Z]+$", name)):
        words[cut.group()] = _SHORTEST_CUT_WORD
    return [
        drug_class
        for drug_class, rule in _RULES.items()
        if any(rule.matches(word, shortest) for word, shortest in words.items())
    ]


def drug_class_rows(generic_names: Iterable[str]) -> list[tuple[str, str, str]]:
    """A row for each name, in upper case, and each class that it belongs to."""
    names = sorted({name.upper() for name in generic_names})
    return [(name, drug_class, CLASS_NAMES[drug_class]) for name in names for drug_class in classes_of(name)]
