import csv

import pytest

from medpartd.partd.drug_classes import CLASS_NAMES, classes_of, drug_class_rows
from medpartd_tests.support.paths import shared

CLASSES = {
    "Semaglutide": "GLP1",
    "Tirzepatide": "GLP1",
    "Exenatide Microspheres": "GLP1",
    "Insulin Glargine/Lixisenatide": "GLP1 INSULIN",
    "Insulin Glargine,hum.Rec.Anlog": "INSULIN",
    "Insulin Aspart Prot/Insuln Asp": "INSULIN",
    "Glyburide,micronized": "SULFONYLUREA",
    "Chlorpropamide": "SULFONYLUREA",
    "Edoxaban Tosylate": "DOAC",
    "Dabigatran Etexilate Mesylate": "DOAC",
    "Warfarin Sodium": "WARFARIN",
    "Ezetimibe/Simvastatin": "STATIN",
    "Naproxen/Esomeprazole Mag": "PPI",
    "Sacubitril/Valsartan": "ARB",
    "Nebivolol Hcl/Valsartan": "ARB BETA_BLOCKER",
    "Enalaprilat Dihydrate": "ACEI",
    "Carvedilol Phosphate": "BETA_BLOCKER",
    "Sotalol Hcl": "BETA_BLOCKER",
    "Olanzapine/Fluoxetine Hcl": "SSRI ATYPICAL_ANTIPSYCHOTIC",
    "Desvenlafaxine Succinate": "SNRI",
    "Aripiprazole Lauroxil,submicr.": "ATYPICAL_ANTIPSYCHOTIC",
    "Memantine Hcl/Donepezil Hcl": "ANTIDEMENTIA",
    "Lecanemab-Irmb": "ANTIDEMENTIA",
    # Shortened
    "Empaglifloz/Linaglip/Metformin": "SGLT2 DPP4 BIGUANIDE",
    "Dapaglifloz Propaned/Metformin": "SGLT2 BIGUANIDE",
    "Sitagliptin Phosphate Xr/Metfo": "DPP4 BIGUANIDE",
    "Amlodipine Besylate/Atorvast": "STATIN",
    "Amlodipine/Valsart/Hcthiazid": "ARB",
    "Lansopraz/Amoxiciln/Clarith": "PPI",
    "Perindop Arg/Amlodipine Bes": "ACEI",
    # In no list of members
    "Orforglipron Calcium": "GLP1",
    "Retatrutide": "GLP1",
    "Cagrilintide/Semaglutide": "GLP1",
    "Ecnoglutide": "GLP1",
    "Ipragliflozin": "SGLT2",
    "Vildagliptin": "DPP4",
    "Insulin Icodec": "INSULIN",
    "Cerivastatin Sodium": "STATIN",
    "Ilaprazole": "PPI",
    "Fimasartan": "ARB",
    "Zofenopril": "ACEI",
    "Landiolol Hcl": "BETA_BLOCKER",
    "Milsaperidone": "ATYPICAL_ANTIPSYCHOTIC",
    "Benzgalantamine Gluconate": "ANTIDEMENTIA",
}
LOOKALIKES = """Nystatin; Nystatin/Triamcinolone Acet; Imipenem/Cilastatin Sodium; Pentostatin; Acrivastine;
    Alprazolam; Dapiprazole Hcl; Metronidazole; Vonoprazan Fumarate; Teduglutide; Glepaglutide; Teriparatide;
    Pramlintide Acetate; Lidocaine/Prilocaine; Sparsentan; Stanozolol; Timolol Maleate; Levobunolol Hcl;
    Dorzolamide Hcl/Timolol Maleat; Atomoxetine Hcl; Vortioxetine Hydrobromide; Domperidone; Haloperidol;
    Loxapine Succinate; Mirtazapine; Chlorpromazine Hcl; Pyridostigmine Bromide; Amantadine Hcl; Linaclotide;
    Insulin Pump Cart,automated,bt; Syringe And Needle,insulin,1ml; Insulin Admin. Supplies;
    Insulin Pen,reusable,bt,aspart; Sub-Q Insulin Device, 40 Unit; Syrge-Ndl,ins 0.3 Ml Half Mark;
    Calcipotriene/Clobetasol Prop.; Azelastine Hc/Fluticasone Prop; Drospir/Eth Estra/Levomefol Ca"""


@pytest.mark.parametrize(("name", "classes"), CLASSES.items())
def test_a_name_gets_its_classes(name, classes):
    assert set(classes_of(name)) == set(classes.split())


@pytest.mark.parametrize("name", [name.strip() for name in LOOKALIKES.split(";")])
def test_a_lookalike_gets_none(name):
    assert classes_of(name) == []


def test_the_cases_cover_every_class():
    assert set(" ".join(CLASSES.values()).split()) == set(CLASS_NAMES)


def test_the_table_has_one_row_for_each_name_and_class():
    assert drug_class_rows(["Glipizide/Metformin Hcl", "GLIPIZIDE/METFORMIN HCL", "Nystatin", ""]) == [
        ("GLIPIZIDE/METFORMIN HCL", "BIGUANIDE", "Biguanides"),
        ("GLIPIZIDE/METFORMIN HCL", "SULFONYLUREA", "Sulfonylureas"),
    ]


def test_real_names_give_the_right_totals():
    with next(shared("cms/extract-2023").glob("*_NPIBN.csv")).open(encoding="utf-8") as file:
        rows = [(row["Gnrc_Name"], row["Tot_Clms"], row["Tot_Drug_Cst"]) for row in csv.DictReader(file)]
    classes = {name: classes_of(name) for name in {row[0] for row in rows}}

    def total(drug_class, column):
        return sum(int(row[column]) for row in rows if drug_class in classes[row[0]])

    assert (total("STATIN", 2), total("SGLT2", 1), total("PPI", 1)) == (33_329_488, 910_609, 135_150)


def test_cms_flags_agree_with_the_classes():
    with shared("cms/drug-flags.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    antipsychotics = {row["Generic Name"] for row in rows if row["Antipsychotic Flag"] == "Y"}
    classed = {row["Generic Name"]: classes for row in rows if (classes := classes_of(row["Generic Name"]))}
    assert len(classed) > 20
    for name, classes in classed.items():
        # Among the antibiotics are packs that hold a proton pump inhibitor.
        assert ("ATYPICAL_ANTIPSYCHOTIC" if name in antipsychotics else "PPI") in classes, name
