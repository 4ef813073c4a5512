"""Spark reads our Hive tables through our statements, our SequenceFiles and our Parquet, and we read its Parquet."""

import pytest
import sample
from pyspark.sql.functions import date_format

NOT_IN_HIVE = ("d76", "clock", "instant", "uid")


def columns_of(frame):
    rows = frame.collect()
    return sample.exact({name: [row[name] for row in rows] for name in frame.columns})


def declare(spark, folder):
    """Runs our statements as a shell would: cut at each semicolon."""
    for statement in (folder / "_hive.sql").read_text().split(";")[:-1]:
        spark.sql(statement)


@pytest.mark.parametrize("compression", ["none", "gzip"])
@pytest.mark.parametrize("form", ["hive", "sequence"])
def test_hive_tables_have_our_values(bulkwire, spark, tmp_path, form, compression):
    table, folder = f"{form}_{compression}", "it's; a $folder/"
    options = ["--to-format", form, "--compression", compression, "--table", table]
    bulkwire(*sample.write(tmp_path), "--to", folder, *options)
    declare(spark, tmp_path / folder)
    assert columns_of(spark.table(table)) == sample.expected(as_text=NOT_IN_HIVE)


@pytest.mark.parametrize("form", ["hive", "sequence"])
def test_a_lone_column_keeps_empty_strings_and_an_odd_name(bulkwire, spark, tmp_path, form):
    (tmp_path / "t.jsonl").write_text('{"my `name`": ""}\n{}\n{"my `name`": "select"}\n')
    bulkwire("stage", "t.jsonl", "--to", f"lone_{form}/", "--to-format", form)
    declare(spark, tmp_path / f"lone_{form}")
    assert columns_of(spark.table(f"lone_{form}")) == {"my `name`": ["", None, "select"]}


@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_hadoop_splits_our_sequence_files_and_loses_no_row(bulkwire, spark, tmp_path, compression):
    rows = [f"{number},row {number}" for number in range(60_000)]
    (tmp_path / "t.csv").write_text("\n".join(["id,s", *rows]))
    bulkwire("stage", "t.csv", "--to", "t.seq", "--compression", compression)
    records = spark.sparkContext.sequenceFile((tmp_path / "t.seq").as_uri(), minSplits=4)
    splits = records.glom().collect()
    assert sum(1 for split in splits if split) > 2
    assert [(bytes(key), value) for split in splits for key, value in split] == [
        (b"", row.replace(",", "\x01")) for row in rows
    ]


def test_spark_reads_our_parquet(bulkwire, spark, tmp_path):
    names = [name for name in sample.COLUMNS if name not in ("d76", "clock", "uid")]
    bulkwire(*sample.write(tmp_path, names), "--to", "out/", "--to-format", "parquet")
    frame = spark.read.parquet((tmp_path / "out").as_uri())
    # Python would be handed an instant without its zone.
    frame = frame.withColumn("instant", date_format("instant", "yyyy-MM-dd HH:mm:ss.SSSSSSxxx"))
    assert columns_of(frame) == sample.expected(names, as_text=["instant"])


SPARK_ROW = """SELECT true a, -128Y b, 7S c, -1 d, 9223372036854775807 e, 0.1F f, 0.1D g, CAST(-1.5 AS DECIMAL(9,2)) h,
    CAST(-1.5 AS DECIMAL(18,2)) i, CAST(-1.5 AS DECIMAL(38,2)) j, '' k, CAST(NULL AS STRING) l, X'00ff' m,
    DATE '0001-01-01' n, TIMESTAMP '0001-01-01 00:00:00.001' o, TIMESTAMP '9999-12-31 23:59:59.999' p,
    TIMESTAMP_NTZ '1969-12-31 23:59:59.999999' q"""


@pytest.mark.parametrize(
    ("timestamps", "legacy"), [("INT96", False), ("TIMESTAMP_MICROS", True), ("TIMESTAMP_MILLIS", False)]
)
def test_we_read_the_parquet_of_spark(bulkwire, spark, tmp_path, timestamps, legacy):
    session = spark.newSession()
    session.conf.set("spark.sql.parquet.outputTimestampType", timestamps)
    session.conf.set("spark.sql.parquet.writeLegacyFormat", legacy)
    session.sql(SPARK_ROW).write.parquet((tmp_path / "in").as_uri())
    assert bulkwire("stage", "in", "--to", "-", "--to-no-header") == (
        'true,-128,7,-1,9223372036854775807,0.1,0.1,-1.50,-1.50,-1.50,"",,\\x00ff,0001-01-01,'
        "0001-01-01 00:00:00.001+00:00,9999-12-31 23:59:59.999+00:00,1969-12-31 23:59:59.999999\n"
    )


@pytest.mark.parametrize(("mode", "value"), [("datetime", "DATE '1000-01-01'"), ("int96", "TIMESTAMP '1000-01-01'")])
def test_old_days_of_the_legacy_calendar_are_refused_by_column(bulkwire, spark, tmp_path, mode, value):
    session = spark.newSession()
    session.conf.set(f"spark.sql.parquet.{mode}RebaseModeInWrite", "LEGACY")
    session.sql(f"SELECT {value} old").write.parquet((tmp_path / "in").as_uri())
    assert 'column "old": Spark wrote it by its legacy calendar' in bulkwire("stage", "in", "--to", "-", status=1)


@pytest.mark.parametrize("form", ["hive", "sequence"])
def test_hive_reads_announced_windows_as_partitions_and_no_dfm_as_rows(bulkwire, spark, tmp_path, form):
    rows = ["1,2017-03-13 12:59:59", "2,2017-03-13 13:00:00", "3,8999-01-01 00:00:00"]
    (tmp_path / "t.csv").write_text("\n".join(["id,header__timestamp", *rows]))
    options = ["--to-format", form, "--table", f"HR.{form}", "--upload-order", "partitioned-changes", "--dfm"]
    bulkwire("stage", "t.csv", "--to", "out", *options)
    declare(spark, tmp_path / "out" / f"HR.{form}__ct")
    assert sorted(map(tuple, spark.table(f"{form}__ct").select("id", "partition_name").collect())) == [
        (1, "20170313T120000_20170313T130000"),
        (2, "20170313T130000_20170313T140000"),
    ]
