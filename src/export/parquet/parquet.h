// The tables of `weft sql` as Parquet files.
#pragma once

#include "base/private_file.h"
#include "export/job.h"

// Writes the job's part of its table.
void export_parquet_table(struct export_job *job);

// Writes each table as NAME.parquet.
struct error *export_parquet(struct trace *trace, const struct selection *selection,
			     struct private_folder *folder);
