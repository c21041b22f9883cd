#include "import/import.h"

#include "import/perf_data/import.h"
#include "import/simple_pt.h"

static const struct {
	bool (*suits)(const struct import_input *input);
	struct error *(*import)(struct import_input *input, struct import_target *target);
} formats[] = {
	{ perf_data_suits, perf_data_import },
	{ simple_pt_suits, simple_pt_import },
};

void import_result_deinit(struct import_result *result)
{
	VECTOR_FOR_EACH(remark, &result->remarks)
		free(*remark);
	VECTOR_DEINIT(&result->remarks);
}

static struct error *refuse(const struct import_input *input)
{
	if (!input->head.size)
		return error_remedy(error_new("%s is empty", input->name),
				    "check that the tool which made it had no error");
	return error_remedy(error_new("%s is no recording that weft can import", input->name),
			    "name a perf.data, or simple-pt's trace or sideband file");
}

struct error *import_recording(const struct import_options *options, struct import_result *result)
{
	CLEANUP(import_input_deinit) struct import_input input;
	CLEANUP(import_target_deinit) struct import_target target = { options, result };

	TRY(import_input_init(&input, options->input));
	for (size_t i = 0; i < ARRAY_LENGTH(formats); i++) {
		if (!formats[i].suits(&input))
			continue;
		TRY(import_input_settle(&input));
		return formats[i].import(&input, &target);
	}
	return refuse(&input);
}
