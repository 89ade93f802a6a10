import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from medpartd.databases.embedded.database import EmbeddedDatabase
from medpartd.databases.googlesql.hidden_columns import unhide_columns
from medpartd.partd.tables import DRUG_CLASS


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    file = tmp_path_factory.mktemp("classes") / "classes.parquet"
    columns = [["OMEPRAZOLE", "SIMVASTATIN"], ["PPI", "STATIN"], ["Proton pump inhibitors", "Statins"]]
    pq.write_table(pa.table(columns, [column.name for column in DRUG_CLASS.columns]), file)
    return EmbeddedDatabase({DRUG_CLASS: [file]})


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT drug_class FROM partd.drug_class WHERE drug_class = 'PPI'",
        "SELECT drug_class.drug_class FROM `some-project.partd.drug_class` WHERE DRUG_CLASS = 'PPI'",
        "SELECT drug_class FROM `partd`.`drug_class` GROUP BY drug_class ORDER BY drug_class LIMIT 1",
        "SELECT drug_class FROM partd.drug_class AS c WHERE c.drug_class = 'PPI'",
        "SELECT drug_class -- naïve\nFROM (SELECT drug_class.* FROM partd.drug_class) ORDER BY 1 LIMIT 1",
        "SELECT drug_class FROM partd.drug_class JOIN (SELECT 'PPI' AS drug_class) USING (drug_class)",
    ],
)
def test_a_column_named_as_its_table_is_the_column(warehouse, sql):
    assert warehouse.query(sql).table.to_pydict() == {"drug_class": ["PPI"]}


def test_other_queries_stay_as_written():
    sql = "SELECT drug_class.class_name, 'drug_class' FROM partd.drug_class"
    assert unhide_columns(sql, [DRUG_CLASS]) == sql
