"""The Spark application behind `weft sql --engine spark://HOST:PORT`.

spark-submit runs it in a folder that holds the file `job` and the pipe `answer`.
"""
import functools
import math
import re
import threading
import time
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator, Sequence

from weft_answer import Answer, Failure, encode_rows
from weft_tasks import Decoder, Part, Survey, Trace, slice_of

import pyspark  # type: ignore[import]
import pyspark.sql  # type: ignore[import]

# A task decodes about this many rows, unless spark.weft.rowsPerPart says otherwise.
ROWS_PER_PART = 4_000_000
# What `weft info` calls the rows of each table that can be large.
ROW_COUNTS = {"calls": "calls", "syscalls": "syscalls", "sched": "sched_changes",
              "memory": "memory_samples"}

# These bound what the driver holds of a result.
COLLECTED_ROWS_MAX = 100_000
CHUNKS_AT_ONCE = 512

PLAIN_TYPES = {"void", "boolean", "byte", "short", "integer", "long", "float", "double", "decimal",
               "string", "binary"}


@dataclass(frozen=True)
class Column:
    table: str
    name: str
    type: str

    def mark(self) -> str:
        return f"weft has not decoded {self.table}.{self.name}."


@dataclass
class Job:
    master: str
    sql: str
    wait_s: int
    decoder: Decoder
    traces: list[Trace]
    columns: list[Column]


def read_job(path: Path) -> Job:
    """The file holds keys and values, each ended by a NUL. A key may repeat."""
    words = [word.decode(errors="surrogateescape") for word in path.read_bytes().split(b"\0")]
    pairs = list(zip(words[::2], words[1::2]))
    one = dict(pairs)

    def every(wanted: str) -> list[str]:
        return [value for key, value in pairs if key == wanted]

    return Job(one["master"], one["sql"], int(one["wait"]),
               Decoder(one["program"], one["version"], one["folder"], every("option")),
               [Trace(name, int(size)) for name, size in zip(every("trace"), every("size"))],
               [Column(*text.split()) for text in every("column")])


class Watchdog(threading.Thread):
    """Spark waits for ever for an executor. This gives up, and weft then ends the driver."""

    def __init__(self, job: Job, answer: Answer) -> None:
        super().__init__(daemon=True)
        self.job, self.answer = job, answer
        self.context: Any = None
        self.fed_at = time.monotonic()
        self.dismissed = threading.Event()

    def is_starved(self) -> bool:
        if not self.context:
            return True
        # The driver counts as an executor.
        executors = len(self.context._jsc.sc().statusTracker().getExecutorInfos()) - 1
        return executors < 1 and bool(self.context.statusTracker().getActiveJobsIds())

    def failure(self) -> Failure:
        master, wait_s = self.job.master, self.job.wait_s
        if not self.context:
            return Failure(f"{master} did not take the query in {wait_s} s",
                           "give the master's own port, not its web page's, and use one version "
                           "of Spark everywhere; WEFT_SPARK_WAIT=SECONDS waits longer")
        return Failure(f"{master} had no worker for the query in {wait_s} s",
                       "start one that has a core and memory to spare, and can reach this host; "
                       "WEFT_SPARK_WAIT=SECONDS waits longer")

    def watch(self, context: Any) -> None:
        self.fed_at = time.monotonic()
        self.context = context

    def run(self) -> None:
        while not self.dismissed.wait(0.5):
            if not self.is_starved():
                self.fed_at = time.monotonic()
            elif time.monotonic() - self.fed_at > self.job.wait_s:
                self.answer.fail(self.failure())
                return


def writes(plan: Any) -> bool:
    children = plan.children()
    return plan.nodeName().startswith("Insert") or any(
        writes(children.apply(i)) for i in range(children.size()))


def check_percentile(spark: Any, sql: str) -> None:
    """Spark's percentile(x, 1) is the maximum, and SQLite's the first percentile.

    Spark's lexer tells the function from a string or a comment that holds its name.
    """
    if "percentile" not in sql.lower():
        return
    jvm = spark._jvm
    lexer = jvm.org.apache.spark.sql.catalyst.parser.SqlBaseLexer(
        jvm.org.antlr.v4.runtime.CharStreams.fromString(sql.upper()))
    words = [token.getText().strip("`") for token in lexer.getAllTokens() if not token.getChannel()]
    if ("PERCENTILE", "(") in zip(words, words[1:]):
        raise Failure("percentile() is refused on Spark, where it means something else",
                      "percentile(X, 99) is here percentile_disc(0.99) WITHIN GROUP (ORDER BY X)")


def check_is_query(spark: Any, sql: str) -> None:
    """Spark runs a command as soon as it is given one, so this only parses."""
    parser = spark._jsparkSession.sessionState().sqlParser()
    plan = parser.parsePlan(sql)
    try:
        parser.parseQuery(re.sub(r";([\s;]|--.*(\n|\Z))*\Z", "", sql))
        if not writes(plan):
            return
    except pyspark.errors.ParseException:
        pass
    raise Failure("the statement is not a query", "traces are read-only: begin with SELECT or WITH")


def split(surveys: Sequence[Survey], table: str, rows_per_part: int) -> list[Part]:
    parts = []
    for survey in surveys:
        rows = survey.counts[ROW_COUNTS[table]] if table in ROW_COUNTS else 0
        count = max(1, math.ceil(rows / rows_per_part))
        parts += [Part(survey, number + 1, count) for number in range(count)]
    return parts


class Tables:
    """Spark cannot tell a Python source which columns it needs, so the query is planned twice.

    A column that is not decoded is an expression that fails with the column's mark. The first time
    that is all of them, and the marks that the optimizer leaves in its plan show which are needed.
    """

    def __init__(self, spark: Any, job: Job) -> None:
        self.spark, self.job = spark, job
        self.named = {column.table for column in job.columns if column.table in job.sql.lower()}
        self.rows_per_part = max(1, int(spark.conf.get("spark.weft.rowsPerPart",
                                                       str(ROWS_PER_PART))))

    def rows(self, table: str, parts: list[Part], columns: Sequence[Column]) -> Any:
        """Each part is one task."""
        decoder = self.job.decoder
        names = [column.name for column in columns]

        def decode(batches: Iterator[Any]) -> Iterator[Any]:
            for batch in batches:
                for index in batch.column(0).to_pylist():
                    yield from decoder.decode(table, names, parts[index])

        tasks = self.spark.range(0, len(parts) or 1, numPartitions=len(parts) or 1)
        return tasks.mapInArrow(decode, ", ".join(f"`{c.name}` {c.type}" for c in columns))

    def define(self, table: str, surveys: Sequence[Survey], needed: Sequence[Column]) -> None:
        columns = [column for column in self.job.columns if column.table == table]
        # Rows cannot be counted without some column, and integers cost the least.
        decoded = [column for column in columns if column in needed] or [
            next(column for column in columns if column.type == "bigint")]
        rows = self.rows(table, split(surveys, table, self.rows_per_part), decoded)
        rows.selectExpr(*(
            f"`{column.name}`" if column in needed
            else f"CAST(raise_error('{column.mark()}') AS {column.type}) AS `{column.name}`"
            for column in columns)).createOrReplaceTempView(table)

    def needed_columns(self) -> list[Column]:
        """This also finds a mistake in the query before any trace is read."""
        for table in self.named:
            self.define(table, [], [])
        plan = self.spark.sql(self.job.sql)._jdf.queryExecution().optimizedPlan().treeString()
        return [column for column in self.job.columns if column.mark() in plan]

    def query(self, surveys: Sequence[Survey], needed: Sequence[Column]) -> Any:
        for table in self.named:
            self.define(table, surveys, needed)
        return self.spark.sql(self.job.sql)


def survey_traces(context: Any, job: Job, answer: Answer) -> list[Survey]:
    """Name the traces that have something wrong with them, and return those that can be read."""
    tasks = context.parallelize(job.traces, len(job.traces))
    surveys: list[Survey] = tasks.map(job.decoder.survey).collect()
    for survey in surveys:
        # Among many traces, it is usual that some lack a thread or a function.
        for message in survey.messages + (survey.asides if len(surveys) == 1 else []):
            answer.problem(message, not survey.is_readable)
    return [survey for survey in surveys if survey.is_readable]


def with_plain_types(result: Any) -> Any:
    """Have Spark write dates, arrays and the like as text. Columns may share a name."""
    plain = [column.dataType.typeName() in PLAIN_TYPES for column in result.schema]
    if all(plain):
        return result
    result = result.toDF(*(f"c{i}" for i in range(len(plain))))
    return result.select([result[i] if is_plain else result[i].cast("string")
                          for i, is_plain in enumerate(plain)])


def chunks_in_waves(context: Any, result: Any) -> Iterator[bytes]:
    """Yield a result of any size in order.

    Spark's own iterator computes one partition at a time. Here a wave of them is computed at once
    and kept on the executors' disks. Each sends its first chunk, and the rest when asked.
    """
    encoded = result.rdd.mapPartitions(encode_rows).persist(pyspark.StorageLevel.DISK_ONLY)

    def fetch(partitions: Sequence[int], chunks: range) -> Any:
        return context.runJob(encoded, functools.partial(slice_of, wanted=chunks), list(partitions))

    left = range(encoded.getNumPartitions())
    while left:
        size = min(4 * context.defaultParallelism, CHUNKS_AT_ONCE)
        wave, left = left[:size], left[size:]
        for partition, head in zip(wave, fetch(wave, range(1))):
            yield from head.chunks
            for first in range(1, head.total, CHUNKS_AT_ONCE):
                [more] = fetch([partition], range(first, first + CHUNKS_AT_ONCE))
                if more.checksum != head.checksum:
                    raise Failure("Spark lost a part of the result, and computed it differently "
                                  "the second time", "run the query again")
                yield from more.chunks


def chunks_of(context: Any, result: Any) -> Iterator[bytes]:
    """Only `collect` stops decoding once it has the rows that a LIMIT asks for."""
    most = result._jdf.queryExecution().optimizedPlan().maxRows()
    if most.isDefined() and most.get() <= COLLECTED_ROWS_MAX:
        return encode_rows(result.collect())
    return chunks_in_waves(context, result)


def configure(conf: Any) -> None:
    # Spark takes a table for as small as its list of parts, and would copy it to every executor.
    # Sizes that it has measured can be trusted.
    conf.set("spark.sql.autoBroadcastJoinThreshold", "-1")
    if not conf.get("spark.sql.adaptive.autoBroadcastJoinThreshold", None):
        conf.set("spark.sql.adaptive.autoBroadcastJoinThreshold", "10MB")
    # So that a plan's text is whole.
    conf.set("spark.sql.debug.maxToStringFields", str(1 << 30))


def run_query(spark: Any, job: Job, answer: Answer) -> None:
    configure(spark.conf)
    check_is_query(spark, job.sql)
    check_percentile(spark, job.sql)
    tables = Tables(spark, job)
    needed = tables.needed_columns()
    surveys = survey_traces(spark.sparkContext, job, answer)
    if not surveys:
        raise Failure("no trace can be read")
    result = tables.query(surveys, needed)
    chunks = chunks_of(spark.sparkContext, with_plain_types(result))
    answer.columns(result.columns)
    for chunk in chunks:
        answer.rows(chunk)


def explain(error: Exception) -> Failure:
    """Make one line of an exception, most of which is a plan or the stacks of two languages."""
    if isinstance(error, Failure):
        return error
    text = str(error)
    if failure := Failure.within(text):
        return failure
    lines = [line for line in text.splitlines() if line.strip()] or [type(error).__name__]
    if type(error).__name__ == "PythonException":
        lines = [line for line in lines if re.match(r"[\w.]+(Error|Exception)\b", line)] or lines
        line = lines[-1]
    elif type(error).__name__ == "Py4JJavaError":
        line = re.sub(r"^: [\w.$]+: ", "", lines[min(1, len(lines) - 1)])
    else:
        line = lines[0]
    line = re.sub(r" SQLSTATE: \w+", "", line).strip().rstrip(";")
    # The first word of an SQL error is its class, and those are the user's to mend.
    remedy = "" if line.startswith("[") else "WEFT_SPARK_LOG=1 shows Spark's log"
    return Failure(f"Spark: {line}", remedy)


def main() -> None:
    folder = Path(__file__).parent
    job = read_job(folder / "job")
    with open(folder / "answer", "wb") as pipe:
        answer = Answer(pipe)
        watchdog = Watchdog(job, answer)
        watchdog.start()
        try:
            spark = pyspark.sql.SparkSession.builder.getOrCreate()
            watchdog.watch(spark.sparkContext)
            run_query(spark, job, answer)
        except Exception as error:
            traceback.print_exc()
            answer.fail(explain(error))
            return
        finally:
            watchdog.dismissed.set()
            watchdog.join()
        answer.end()


if __name__ == "__main__":
    main()
