"""A smoothed click rate for each product, on Spark. Needs pyspark and Java.

The session here is local. On a cluster, use the session that you have: the query is the same, and needs no symmap.
"""

from pathlib import Path

from pyspark.sql import SparkSession

import symmap

query = symmap.derive("h ~ Binomial(n, theta); theta ~ Beta(a, b)").emit(
    "spark", table="clicks", by=["product"], values={"a": 2, "b": 20}, columns={"h": "clicks", "n": "views"}
)

spark = (
    SparkSession.builder.master("local[1]")
    .config("spark.driver.bindAddress", "127.0.0.1")
    .config("spark.driver.host", "127.0.0.1")
    .config("spark.ui.enabled", "false")
    .getOrCreate()
)
spark.read.csv(str(Path(__file__).with_name("clicks.csv")), header=True).createOrReplaceTempView("clicks")
spark.sql(query).orderBy("product").show()
spark.stop()
