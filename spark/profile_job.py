"""Profile a parallel job from the data set that `telltale export --to parquet` wrote.

Usage: spark-submit profile_job.py DATA_SET > profile.json

The keys are those of `telltale profile --json`, with `pauses` as in `telltale gc --json`.
`_process` and `_stream` count within a part, so every key here includes `part`.
"""

import argparse
import json
import sys
from typing import Any

from pyspark.sql import Column, DataFrame, SparkSession, Window
from pyspark.sql import functions as F

PROCESS = ["part", "_process"]
STREAM = PROCESS + ["_stream"]
ACTIVITIES = ["busy_ns", "idle_ns", "communicating_ns", "other_ns"]
CALLS = ["par.call", "par.collective"]
TRANSFERS = ["par.send", "par.receive", "par.spawn"]
# The first that has a span open decides the activity.
COVERS = [
    (["par.untraced"], "other_ns"),
    (CALLS, "communicating_ns"),
    (["par.idle"], "idle_ns"),
    (["par.task"], "busy_ns"),
    (["par.overhead"], "other_ns"),
]


class DataSet:
    def __init__(self, spark: SparkSession, path: str) -> None:
        self._spark = spark
        self._path = path.rstrip("/")

    def table(self, name: str) -> DataFrame:
        return self._spark.read.parquet(f"{self._path}/{name}")

    def processes(self) -> DataFrame:
        properties = self.table("properties").where(F.col("name") == "job")
        jobs = properties.select(*PROCESS, F.col("value").alias("job"))
        return self.table("processes").join(jobs, PROCESS, "left").fillna({"job": ""})


def rows(frame: DataFrame) -> list[dict[str, Any]]:
    return [row.asDict() for row in frame.collect()]


def total(column: str | Column, name: str) -> Column:
    return F.coalesce(F.sum(column), F.lit(0)).alias(name)


def count_where(condition: Column, name: str) -> Column:
    return total(condition.cast("long"), name)


def refuse_overlapping_parts(processes: DataFrame) -> None:
    copies = processes.groupBy("job", "host", "pid", "rank").agg(
        F.sort_array(F.collect_set("part")).alias("parts"))
    twice = copies.where(F.size("parts") > 1).first()
    if twice is not None:
        parts = " and ".join(twice["parts"])
        sys.exit(f"rank {twice['rank']} was exported more than once, in {parts}; remove one")


def span_totals(spans: DataFrame) -> DataFrame:
    totals = spans.groupBy("name", "type").agg(
        F.count("*").alias("count"),
        count_where(F.col("open"), "open"),
        total("_duration", "inclusive_ns"),
        total("exclusive", "exclusive_ns"),
        F.max("_duration").alias("max_ns"))
    return totals.orderBy(F.desc("exclusive_ns"), "type", "name")


def edges(spans: DataFrame, events: DataFrame) -> DataFrame:
    """The moments at which a stream's count of open spans changes, or it has a message."""
    def edge(frame: DataFrame, time: Column, change: int) -> DataFrame:
        return frame.select(*STREAM, "type", time.alias("time"), F.lit(change).alias("change"))

    transfers = events.where(F.col("type").isin(TRANSFERS))
    return (edge(spans, F.col("_time"), 1)
            .union(edge(spans, F.col("_time") + F.col("_duration"), -1))
            .union(edge(transfers, F.col("_time"), 0)))


def activity_after_edge() -> Column:
    stream = Window.partitionBy(*STREAM)
    so_far = stream.orderBy("time")

    def has(types: list[str]) -> Column:
        return F.max(F.col("type").isin(types)).over(stream)

    in_span = F.sum("change").over(so_far) > 0
    takes_part = has(CALLS + TRANSFERS + ["par.idle"])
    activity = F.when(~has(["par.task"]) & (in_span | takes_part), "busy_ns").otherwise("other_ns")
    for types, name in reversed(COVERS):
        change = F.when(F.col("type").isin(types), F.col("change")).otherwise(0)
        activity = F.when(F.sum(change).over(so_far) > 0, name).otherwise(activity)
    return activity


def rank_times(data: DataSet, processes: DataFrame) -> DataFrame:
    next_time = F.lead("time").over(Window.partitionBy(*STREAM).orderBy("time"))
    pieces = edges(data.table("spans"), data.table("events")).select(
        *PROCESS, (next_time - F.col("time")).alias("length"),
        activity_after_edge().alias("activity"))
    times = pieces.groupBy(*PROCESS).agg(
        *[total(F.when(F.col("activity") == name, F.col("length")), name) for name in ACTIVITIES])
    ranks = times.join(processes, PROCESS).select("rank", "host", *ACTIVITIES)
    return ranks.orderBy(F.asc_nulls_last("rank"))


def imbalance(ranks: list[dict[str, Any]]) -> dict[str, Any] | None:
    compared = [rank for rank in ranks if rank["rank"] is not None] or ranks
    if len(compared) < 2:
        return None
    mean = sum(rank["busy_ns"] for rank in compared) / len(compared)
    busiest = max(compared, key=lambda rank: int(rank["busy_ns"]))
    return {
        "mean_busy_ns": mean,
        "max_over_mean": busiest["busy_ns"] / mean if mean else None,
        "busiest": {"rank": busiest["rank"], "busy_ns": busiest["busy_ns"]},
    }


def match_messages(messages: DataFrame, processes: DataFrame) -> DataFrame:
    """One row for each send with its receive, or for either alone, whatever parts they are in.

    Each end already has its `number`, which its own node could work out alone.
    """
    spawned = F.col("communicator").isNull()
    # A spawn's id is enough; a send is numbered among those of one receiver, communicator and tag.
    channel = F.when(spawned, "").otherwise(F.concat_ws(" ", "receiver", "communicator", "tag"))
    keys = ["job", "sender", "channel", "number"]

    def ends(time: str, process: str) -> DataFrame:
        own = messages.where(F.col(time).isNotNull()).withColumn("_process", F.col(process))
        return own.join(processes.select(*PROCESS, "job"), PROCESS).withColumn("channel", channel)

    sent = ends("sent", "sender_process")
    # A spawn has a row for each task that it started in its own part.
    sends = sent.where(~spawned).union(sent.where(spawned).dropDuplicates(keys))
    receives = ends("received", "receiver_process")
    pairs = sends.select(*keys, "sent", "bytes", F.col("receiver").alias("addressee")).join(
        receives.select(*keys, "received", "receiver"), keys, "full")
    receiver = F.coalesce("receiver", "addressee").alias("receiver")
    return pairs.select("sender", receiver, "bytes", "sent", "received")


def message_totals(pairs: DataFrame) -> dict[str, Any]:
    sent, received = F.col("sent").isNotNull(), F.col("received").isNotNull()
    counts = pairs.agg(
        count_where(sent & received, "matched"),
        count_where(sent & ~received, "unmatched_sends"),
        count_where(~sent & received, "unmatched_receives"),
        count_where(F.col("received") < F.col("sent"), "received_before_sent"),
        total("bytes", "bytes"))
    routes = pairs.where(sent).dropna(subset=["sender", "receiver"]).groupBy("sender", "receiver")
    matrix = routes.agg(F.count("*").alias("messages"), total("bytes", "bytes"))
    return rows(counts)[0] | {"matrix": rows(matrix.orderBy("sender", "receiver"))}


def pause_totals(pauses: DataFrame) -> dict[str, Any]:
    longest = F.coalesce(F.max("_duration"), F.lit(0)).alias("max_ns")
    return rows(pauses.agg(F.count("*").alias("count"), total("_duration", "total_ns"), longest))[0]


def profile(data: DataSet) -> dict[str, Any]:
    processes = data.processes().cache()
    refuse_overlapping_parts(processes)
    ranks = rows(rank_times(data, processes))
    return {
        **{name: sum(rank[name] for rank in ranks) for name in ACTIVITIES},
        "spans": rows(span_totals(data.table("spans"))),
        "ranks": ranks,
        "imbalance": imbalance(ranks),
        "messages": message_totals(match_messages(data.table("messages"), processes).cache()),
        "pauses": pause_totals(data.table("pauses")),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Profile a Telltale data set.")
    parser.add_argument("data_set", help="the folder that the exports wrote to")
    path = parser.parse_args().data_set
    spark = SparkSession.builder.appName("telltale profile").getOrCreate()
    print(json.dumps(profile(DataSet(spark, path))))
    spark.stop()


if __name__ == "__main__":
    main()
