#include "import/import.h"

#include "import/perf_data/import.h"
#include "import/raw_spe.h"
#include "import/simple_pt.h"
#include "import/spe_input.h"
#include "trace/format.h"

static const struct format {
	bool (*suits)(struct import_input *input);
	struct error *(*import)(struct import_input *input, struct import_target *target);
	struct error *(*dump)(struct import_input *input, FILE *out); // or NULL
} formats[] = {
	{ perf_data_suits, perf_data_import, perf_data_dump },
	{ simple_pt_suits, simple_pt_import },
	{ raw_spe_suits, raw_spe_import, raw_spe_dump },
};

void import_result_deinit(struct import_result *result)
{
	VECTOR_FOR_EACH(remark, &result->remarks)
		free(*remark);
	VECTOR_DEINIT(&result->remarks);
}

static struct error *refuse(const struct import_input *input)
{
	static const char unpack[] = "decompress it first, or into 'weft import -'";
	static const struct {
		const char *magic, *what, *remedy;
	} known[] = {
		{ FORMAT_MAGIC, "a weft trace already",
		  "read it with 'weft report' or 'weft info'" },
		{ "\x1f\x8b", "compressed with gzip", unpack },
		{ "\x28\xb5\x2f\xfd", "compressed with zstd", unpack },
		{ "\3757zXZ", "compressed with xz", unpack },
		{ "BZh", "compressed with bzip2", unpack },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(known); i++)
		if (input->head.size >= strlen(known[i].magic) &&
		    memcmp(input->head.bytes, known[i].magic, strlen(known[i].magic)) == 0)
			return error_remedy(error_new("%s is %s", input->name, known[i].what), "%s",
					    known[i].remedy);
	if (!input->head.size)
		return error_remedy(error_new("%s is empty", input->name),
				    "check that the tool which made it had no error");
	return error_remedy(
		error_new("%s is no recording that weft can import", input->name),
		"name a perf.data, a buffer of Arm SPE, or simple-pt's trace or sideband file");
}

// NULL if it has none.
static const struct format *format_of(struct import_input *input)
{
	for (size_t i = 0; i < ARRAY_LENGTH(formats); i++)
		if (formats[i].suits(input))
			return &formats[i];
	return NULL;
}

struct error *import_recording(const struct import_options *options, struct import_result *result)
{
	CLEANUP(import_input_deinit) struct import_input input;
	CLEANUP(import_target_deinit) struct import_target target = { options, result };

	TRY(import_input_init(&input, options->input));

	const struct format *format = format_of(&input);

	if (!format)
		return refuse(&input);
	TRY(import_input_settle(&input));
	return format->import(&input, &target);
}

struct error *import_dump(const char *path, FILE *out)
{
	CLEANUP(import_input_deinit) struct import_input input;

	TRY(import_input_init(&input, path));

	const struct format *format = format_of(&input);

	if (!format)
		return refuse(&input);
	if (!format->dump)
		return spe_refuse_dump(input.name);
	TRY(import_input_settle(&input));
	return format->dump(&input, out);
}
