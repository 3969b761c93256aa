"""From score files to scores and their summary. The data passes through these modules in order:

1. `layouts` or `embeddings` opens the input as a Source of record batches.
2. `stream` reads the batches, and `encoding` replaces their ids by integer codes (`rows`).
3. `cleaning.profile` derives the rules, which `cleaning.rules.clean_batch` applies.
4. `read` keeps all rows in memory. `summarise` instead fills a `summary.accumulator`, from which
   `summary.finalization` builds the `summary.model`.
"""
