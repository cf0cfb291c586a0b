"""The benchmarks behind the figures in the docs."""

from cilner.bench.memory import peak_megabytes as peak_megabytes
