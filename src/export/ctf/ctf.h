// Writes CTF 1.8 under LTTng's names: the traces `ust` and `kernel`, and `symbols.txt`.
#pragma once

#include "analysis/selection.h"
#include "base/private_file.h"

struct error *export_ctf(struct trace *trace, const struct selection *selection,
			 struct private_folder *folder);
